//! What each BPMN element does within the lifecycle that all share.

pub mod armed_event;
pub mod call_activity;
pub mod catch_event;
pub mod compensation;
pub mod conditional_event;
mod event_based_gateway;
pub mod inclusive_gateway;
pub mod multi_instance;
pub mod parallel_gateway;
pub mod process;
pub mod raise;
pub mod reach;
pub mod receive_task;
pub mod sequence_flow;
mod service_task;
mod signal_event;
pub mod standard_loop;
pub mod subprocess;
mod throw_event;
pub mod timer_event;
mod transaction;
mod transfer;
pub mod user_task;

use bpmn_defs::model::{Activity, ActivityKind, ElementIndex, ElementKind, Gateway};

use crate::run::{Evaluation, Progress, Run, Stop};
use crate::state::{Flag, Stage, TokenId};

/// A token comes to an element by a sequence flow.
pub(crate) fn arrive(run: &mut Run, id: TokenId) -> Progress {
    let element = &run.process[element_of(run, id)];
    match element.kind {
        ElementKind::Gateway(Gateway::Parallel) if element.incoming.len() > 1 => {
            parallel_gateway::join(run, id)
        }
        ElementKind::Gateway(Gateway::Inclusive) if element.incoming.len() > 1 => {
            inclusive_gateway::join(run, id)
        }
        _ => run.goto(id, Stage::Begin),
    }
}

/// An element's own work, between its start and its end listeners.
pub(crate) fn execute(run: &mut Run, id: TokenId) -> Progress {
    let Some(element) = run.element(id) else { return process::enter(run) };
    if matches!(element.kind, ElementKind::End(_)) && run.state.head.caller.is_some() {
        run.state.head.end = Some(element_of(run, id));
    }
    match &element.kind {
        ElementKind::Activity(activity) => perform(run, id, activity),
        ElementKind::Catch(_) if !run.state.tokens[id].flags.has(Flag::Triggered) => {
            run.goto(id, Stage::Listen)
        }
        ElementKind::Throw(thrown) | ElementKind::End(thrown) => throw_event::throw(run, id, thrown),
        ElementKind::Gateway(Gateway::EventBased) => event_based_gateway::arm(run, id, element),
        ElementKind::Start(_)
        | ElementKind::Catch(_)
        | ElementKind::LinkCatch
        | ElementKind::Boundary(_)
        | ElementKind::Gateway(_) => run.goto(id, Stage::EndListeners),
    }
}

fn perform(run: &mut Run, id: TokenId, activity: &Activity) -> Progress {
    if let Some(skip) = &activity.skip
        && !run.state.tokens[id].flags.has(Flag::Unskipped)
    {
        if run.evaluate(id, |it| Ok(is_skipping(it)? && it.expression(skip)?.to_condition()?))? {
            return run.goto(id, Stage::Disarm);
        }
        run.state.tokens[id].flags.set(Flag::Unskipped, true);
    }
    match &activity.kind {
        ActivityKind::Pass => run.goto(id, Stage::Disarm),
        ActivityKind::Service(service) => service_task::perform(run, id, service),
        ActivityKind::User(task) => user_task::create(run, id, task),
        ActivityKind::Receive { message } => receive_task::receive(run, id, message.as_ref()),
        ActivityKind::Call(call) => call_activity::call(run, id, call),
        ActivityKind::Subprocess(subprocess) => subprocess::enter(run, id, &subprocess.scope.entries),
    }
}

/// Skip expressions count only while one of these variables turns them on.
pub(crate) const SKIP_SWITCHES: [&str; 2] =
    ["_ACTIVITI_SKIP_EXPRESSION_ENABLED", "_FLOWABLE_SKIP_EXPRESSION_ENABLED"];

fn is_skipping(evaluation: &Evaluation) -> Result<bool, Stop> {
    for name in SKIP_SWITCHES {
        let switch = evaluation.run.state.variable(evaluation.token, name)?;
        if switch.is_some_and(|value| value.as_str() == "true") {
            return Ok(true);
        }
    }
    Ok(false)
}

fn element_of(run: &Run, id: TokenId) -> ElementIndex {
    run.state.tokens[id].element.expect("only the process's own token is at no element")
}

fn activity_of<'a>(run: &Run<'a>, id: TokenId) -> Option<&'a Activity> {
    run.element(id)?.activity()
}
