//! Events that wait beside other work: boundary events and the starts of event subprocesses.

use bpmn_defs::model::{Element, ElementIndex, ElementKind, Trigger};

use super::{activity_of, sequence_flow};
use crate::run::{Progress, Run};
use crate::state::{Flag, Role, Stage, Token, TokenId, Wait};
use crate::types::LoadError;

/// The boundary events of a looping activity belong to the loop as a whole.
pub(crate) fn arm_boundary(run: &mut Run, id: TokenId, next: Stage) -> Progress {
    if let Some(activity) = activity_of(run, id).filter(|_| run.state.tokens[id].role != Role::Iteration) {
        arm(run, id, activity.boundary_events.iter().copied());
    }
    run.goto(id, next)
}

/// Gives each event a token that waits for it. Errors, escalations, cancellation and compensation need no
/// token, because their throwers look for them.
pub(super) fn arm(run: &mut Run, host: TokenId, events: impl DoubleEndedIterator<Item = ElementIndex>) {
    for event in events.rev() {
        if let Some(Trigger::Message(_) | Trigger::Signal(_) | Trigger::Timer(_) | Trigger::Condition(_)) =
            run.process[event].trigger()
        {
            run.spawn(Token::new(host, event, Role::Armed, Stage::Listen));
        }
    }
}

pub(crate) fn disarm(run: &mut Run, host: TokenId) -> Result<(), LoadError> {
    let armed = run.state.tokens.children_where(host, |token| token.role == Role::Armed);
    if armed.is_empty() { Ok(()) } else { run.terminate(armed) }
}

/// Whether the event can occur again while its host lasts.
pub(crate) fn is_repeatable(event: &Element) -> bool {
    match &event.kind {
        ElementKind::Boundary(boundary) => !boundary.interrupting,
        ElementKind::Start(start) => !start.interrupting && !matches!(start.trigger, Some(Trigger::Error(_))),
        _ => false,
    }
}

/// Starts the path behind a boundary event, or an event subprocess. Returns the new token.
pub(super) fn fire(run: &mut Run, host: TokenId, index: ElementIndex) -> Result<TokenId, LoadError> {
    run.catch_up_with(host);
    let event = &run.process[index];
    let handler = event.parent.filter(|_| matches!(event.kind, ElementKind::Start(_)));
    let token = match handler {
        Some(handler) => Token::new(host, handler, Role::Flow, Stage::EnterByEvent),
        None => {
            let beside = Token::new(run.state.tokens.parent(host), index, Role::Flow, Stage::EnterByEvent);
            Token { after: run.origin(host), ..beside }
        }
    };
    let id = run.spawn(token);
    if !is_repeatable(event) {
        run.state.tokens[id].flags.set(Flag::Interrupting, true);
        if handler.is_some() {
            run.state.tokens[host].flags.set(Flag::Interrupted, true);
            run.state.tokens[id].after = run.clear_scope(host, Some(id))?;
        } else {
            run.terminate(vec![host])?;
        }
    }
    Ok(id)
}

pub(crate) fn enter_by_event(run: &mut Run, id: TokenId) -> Progress {
    if !run.state.tokens[id].flags.has(Flag::Interrupting) {
        sequence_flow::check_room(run, run.state.tokens.parent(id), 0)?;
    } else if must_await_terminations(run, id) {
        return Ok(());
    }
    run.goto(id, Stage::Begin)
}

/// Makes a token wait while those that it has interrupted run their last listeners.
pub(super) fn must_await_terminations(run: &mut Run, id: TokenId) -> bool {
    let tokens = &run.state.tokens;
    let must = tokens.children(tokens.parent(id)).any(|(_, sibling)| sibling.is_terminating());
    if must {
        run.wait(id, Wait::Terminations);
    }
    must
}
