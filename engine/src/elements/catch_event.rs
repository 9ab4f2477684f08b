//! Waiting for a message, a signal, a timer or a condition, wherever the event stands.

use bpmn_defs::Variables;
use bpmn_defs::model::{ElementKind, Name, Trigger};

use super::{armed_event, element_of, event_based_gateway, timer_event};
use crate::run::{Progress, Run, local_scope};
use crate::state::{Role, Stage, TokenId, Wait};
use crate::types::{CommandError, EventKind, LoadError, Message, Rejection, SubscriptionId};

pub(crate) fn listen(run: &mut Run, id: TokenId) -> Progress {
    match run.process[element_of(run, id)].trigger() {
        Some(Trigger::Message(name)) => subscribe(run, id, EventKind::Message, name),
        Some(Trigger::Signal(name)) => subscribe(run, id, EventKind::Signal, name),
        Some(Trigger::Timer(timer)) => timer_event::set(run, id, timer),
        _ => run.goto(id, Stage::Watch),
    }
}

pub(super) fn subscribe(run: &mut Run, id: TokenId, kind: EventKind, name: &Name) -> Progress {
    let name = run.evaluate(id, |it| it.name("the name of the message or signal", name))?;
    if kind == EventKind::Signal {
        run.state.mark_listener(id);
    }
    let rests = kind == EventKind::Message && !is_beside_work(run, id);
    let subscription = SubscriptionId(run.new_id(id));
    run.wait(id, Wait::Subscription { id: subscription, kind, name, rests });
    Ok(())
}

/// Whether the event waits beside other work, as a boundary event or an event subprocess's start does.
pub(super) fn is_beside_work(run: &Run, id: TokenId) -> bool {
    matches!(run.process[element_of(run, id)].kind, ElementKind::Boundary(_) | ElementKind::Start(_))
}

pub(crate) fn deliver(run: &mut Run, id: TokenId, message: &Message) -> Result<(), CommandError> {
    [&message.variables, &message.locals, &message.triggered].into_iter().try_for_each(|it| run.admit(it))?;
    let event = &run.process[element_of(run, id)];
    let is_boundary = matches!(event.kind, ElementKind::Boundary(_));
    if is_boundary && armed_event::is_repeatable(event) && !message.triggered.is_empty() {
        return Err(Rejection::Invalid(format!(
            "the path after `{}` has no scope of its own to take processVariablesToTriggeredScope; \
             receive the message with an event subprocess",
            event.id
        ))
        .into());
    }
    let receiver = occur(run, id, &message.variables)?;
    run.set_admitted_in(local_scope(run.process, &run.state.tokens, receiver), &message.locals);
    let triggered = if is_boundary { run.state.tokens.parent(receiver) } else { receiver };
    run.set_admitted_in(triggered, &message.triggered);
    Ok(())
}

/// The event that a token waits for has come. If it can come again, the token keeps its wait.
/// Returns the token that goes on from the event.
pub(crate) fn occur(run: &mut Run, id: TokenId, variables: &Variables) -> Result<TokenId, LoadError> {
    let (host, event) = (run.state.tokens.parent(id), element_of(run, id));
    let receiver = if run.state.tokens[id].role != Role::Armed {
        run.resume(id, Stage::Disarm);
        id
    } else if is_beside_work(run, id) {
        armed_event::fire(run, host, event)?
    } else {
        event_based_gateway::decide(run, host, event)?;
        host
    };
    run.set_admitted(receiver, variables);
    Ok(receiver)
}
