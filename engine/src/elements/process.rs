//! The beginning and the end of an instance.

use bpmn_defs::expr::{Property, Value};
use bpmn_defs::model::ElementKind;
use bpmn_defs::{ElementIndex, Variables};

use super::{compensation, subprocess};
use crate::run::{Progress, Properties, Run, json};
use crate::state::{TokenId, Trail, Wait};
use crate::text::check_name;
use crate::types::{CallEvent, Command, Execution, LoadError, Rejection, Sent, Start, Status};

pub(crate) fn start(run: &mut Run, start: &Start) -> Result<(), Rejection> {
    let process = run.process;
    let at = start.at.or(process.scope.entries.first().copied());
    let event = at.filter(|at| process.scope.start_events.contains(at)).map(|at| &process[at].kind);
    let Some(ElementKind::Start(event)) = event else {
        return Err(Rejection::Invalid(format!(
            "the process `{}` has no plain start event; send the message or the signal that starts it",
            process.key
        )));
    };
    if let Some(key) = start.business_key.as_ref().filter(|key| !key.is_empty()) {
        check_name("the business key", key).map_err(Rejection::Invalid)?;
    }
    run.check_variables(&start.variables).map_err(Rejection::Invalid)?;
    match event.form.fields.is_empty() {
        true => run.set_admitted(TokenId::ROOT, &start.variables),
        false => run.set_admitted(TokenId::ROOT, &event.form.with_types(&start.variables)),
    }
    if let Some(name) = &event.initiator
        && (start.user.is_some() || !start.variables.contains_key(name))
    {
        run.store(TokenId::ROOT, name, json(start.user.as_deref()));
    }

    let head = &mut run.state.head;
    head.start = at;
    head.business_key = start.business_key.clone();
    (head.priority, head.trace) = (start.priority, start.trace.clone());
    head.caller = start.caller.clone().map(Box::new);
    head.trail = process.elements.iter().any(|element| element.user_task().is_some()).then(Trail::default);
    let key_field = event.form.business_key_field.as_ref().filter(|_| start.business_key.is_none());
    if let Some(key) = key_field.and_then(|field| start.variables.get(field)) {
        run.set_business_key(Some(Value::from_json(key).to_text())).map_err(Rejection::Invalid)?;
    }
    run.user = start.user.clone();
    run.schedule(TokenId::ROOT);
    Ok(())
}

pub(super) fn enter(run: &mut Run) -> Progress {
    let start: Option<ElementIndex> = run.state.head.start.take();
    subprocess::enter(run, TokenId::ROOT, start.as_slice())
}

pub(crate) fn complete(run: &mut Run) -> Progress {
    run.see_present();
    let completed = |variables, execution| CallEvent::Completed { variables, execution };
    tell_caller(run, run.state.head.end, completed)?;
    Ok(end(run, Status::Completed)?)
}

pub(crate) fn cancel(run: &mut Run) -> Result<(), LoadError> {
    if !run.state.tokens[TokenId::ROOT].is_terminating() {
        send_to_caller(run, CallEvent::Cancelled);
    }
    run.is_cancelled = true;
    run.abandon_deferred()?;
    run.terminate(vec![TokenId::ROOT])
}

/// Only the process's variables stay.
pub(crate) fn end(run: &mut Run, status: Status) -> Result<(), LoadError> {
    let state = &mut run.state;
    state.head.status = status;
    state.head.watched = Default::default();
    state.head.trail.take().into_iter().try_for_each(|trail| trail.release(&mut state.parts))?;
    state.head.contested.take().into_iter().for_each(|task| task.release(&mut state.parts));
    let root = &mut state.tokens[TokenId::ROOT];
    root.wait = Some(Wait::Children);
    compensation::discard(std::mem::take(&mut root.undo), &mut state.parts)
}

/// Sends the caller, if there is one, an event with the variables that it maps back.
pub(super) fn tell_caller(
    run: &mut Run,
    at: Option<ElementIndex>,
    event: impl FnOnce(Variables, Execution) -> CallEvent,
) -> Result<(), LoadError> {
    if let Some(caller) = &run.state.head.caller {
        let wanted =
            |name: &str| caller.returns.as_ref().is_none_or(|names| names.iter().any(|it| it == name));
        let variables = run.state.variables(TokenId::ROOT, 1, wanted)?;
        send_to_caller(run, event(variables, as_execution(run, at)));
    }
    Ok(())
}

/// The instance as its caller's mappings see it, standing at the element `at`.
fn as_execution(run: &Run, at: Option<ElementIndex>) -> Execution {
    use Property::*;
    let properties =
        Properties { process: run.process, state: &run.state, token: TokenId::ROOT, task: None, user: None };
    let own =
        [ExecutionId, ProcessInstanceId, ProcessDefinitionId, ProcessDefinitionKey, BusinessKey, TenantId];
    let mut execution: Execution =
        own.into_iter().filter_map(|it| Some((it, properties.property(it)?))).collect();
    if let Some(element) = at.map(|at| &run.process[at]) {
        execution.insert(ActivityId, json(&*element.id));
        execution.extend(element.name.as_deref().map(|name| (ActivityName, json(name))));
    }
    execution
}

fn send_to_caller(run: &mut Run, event: CallEvent) {
    if let Some(caller) = &run.state.head.caller {
        run.sent.push(Sent::To {
            instance: caller.instance,
            command: Command::Called { call: caller.call, event },
        });
    }
}
