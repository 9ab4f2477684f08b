//! Cancelling a transaction: stop its work, compensate it, and leave by the cancel boundary event.

use bpmn_defs::model::{ElementIndex, ElementKind, Throw, Trigger};

use super::{activity_of, armed_event, compensation, element_of, throw_event};
use crate::run::{Progress, Run, Stop};
use crate::state::{Flag, Role, Stage, TokenId};

pub(super) fn cancel(run: &mut Run, id: TokenId) -> Progress {
    exit(run, id)?;
    let transaction = run.state.tokens.parent(id);
    run.state.tokens[transaction].flags.set(Flag::Interrupted, true);
    run.clear_scope(transaction, Some(id))?;
    compensation::claim(run, id, transaction, None)?;
    run.goto(id, Stage::Compensate)
}

pub(super) fn is_cancelling(run: &Run, id: TokenId) -> bool {
    matches!(run.process[element_of(run, id)].kind, ElementKind::End(Throw::Cancel))
}

pub(super) fn leave_cancelled(run: &mut Run, id: TokenId) -> Progress {
    let (host, event) = exit(run, id)?;
    throw_event::mark_done(run, id);
    armed_event::fire(run, host, event)?;
    Ok(())
}

/// The cancel boundary event, and the token that it interrupts.
fn exit(run: &Run, id: TokenId) -> Result<(TokenId, ElementIndex), Stop> {
    let tokens = &run.state.tokens;
    let transaction = tokens.parent(id);
    let host =
        if tokens[transaction].role == Role::Iteration { tokens.parent(transaction) } else { transaction };
    let mut events = activity_of(run, host).into_iter().flat_map(|activity| &activity.boundary_events);
    match events.find(|&&event| matches!(run.process[event].trigger(), Some(Trigger::Cancel))) {
        Some(&event) => Ok((host, event)),
        None => Err(Stop::Incident("the transaction has no cancel boundary event to leave by".to_owned())),
    }
}
