//! Compensation: completed activities are undone one at a time, the latest first.

use std::mem::take;

use bpmn_defs::model::{ElementIndex, ElementKind, Throw};

use super::{activity_of, armed_event, element_of, transaction};
use crate::run::{Progress, Run};
use crate::state::{Flag, Locals, Parts, Role, Stack, Stage, Token, TokenId, Undo, Wait, encode};
use crate::types::LoadError;

/// Parts of a long record to load in one round trip.
const READ_AHEAD: usize = 16;

/// Notes a completed activity in its scope, if there is anything to undo.
pub(crate) fn record(run: &mut Run, id: TokenId) {
    let Some(activity) = activity_of(run, id) else { return };
    let (element, tokens) = (element_of(run, id), &mut run.state.tokens);
    let token = &mut tokens[id];
    let has_work = activity.compensation_handler.is_some() || !token.undo.is_empty();
    if !has_work || token.role == Role::Loop || token.flags.set(Flag::Recorded, true) {
        return;
    }
    let is_iteration = token.role == Role::Iteration;
    let keeps_locals = is_iteration || run.process[element].scope().is_some();
    let locals = if keeps_locals { take(&mut token.locals) } else { Locals::default() };
    // An iteration's visit has already ended, so its id is in `after`.
    let visit = token.visit.as_ref().map(|visit| visit.id).or(token.after.first().copied());
    let undo = Undo { element, visit, locals, inner: take(&mut token.undo) };
    let scope = tokens.parent(if is_iteration { tokens.parent(id) } else { id });
    push(run, scope, undo);
}

pub(crate) fn push(run: &mut Run, onto: TokenId, undo: Undo) {
    stack(&mut run.state.tokens[onto].undo, undo, &mut run.state.parts);
}

pub(crate) fn stack(records: &mut Stack<Undo>, undo: Undo, parts: &mut Parts) {
    let weight = encode(&undo).len();
    records.push(undo, weight, parts);
}

/// A throw event in an event subprocess also compensates the activities around that subprocess.
pub(super) fn throw(run: &mut Run, id: TokenId, only: Option<ElementIndex>) -> Progress {
    let scope = run.state.tokens.parent(id);
    if run.element(scope).is_some_and(|element| element.is_event_subprocess()) {
        claim(run, id, run.state.tokens.parent(scope), only)?;
    }
    claim(run, id, scope, only)?;
    run.goto(id, Stage::Compensate)
}

/// Moves a scope's records to the thrower, so that nothing is compensated twice.
pub(super) fn claim(
    run: &mut Run,
    id: TokenId,
    scope: TokenId,
    only: Option<ElementIndex>,
) -> Result<(), LoadError> {
    for undo in take(&mut run.state.tokens[scope].undo).into_vec(&mut run.state.parts)? {
        push(run, if only.is_none_or(|element| element == undo.element) { id } else { scope }, undo);
    }
    Ok(())
}

pub(crate) fn undo_next(run: &mut Run, id: TokenId) -> Progress {
    run.rewind_lineage(id);
    // Use the present variables, since the work to undo may be later than the event's snapshot.
    run.see_present();
    if transaction::is_cancelling(run, id) && armed_event::must_await_terminations(run, id) {
        return Ok(());
    }
    let Some(Undo { element, locals, inner, .. }) =
        run.state.tokens[id].undo.pop(READ_AHEAD, &mut run.state.parts)?
    else {
        return match run.process[element_of(run, id)].kind {
            ElementKind::Activity(_) => Ok(run.remove(id)?),
            ElementKind::End(Throw::Cancel) => transaction::leave_cancelled(run, id),
            _ => run.goto(id, Stage::EndListeners),
        };
    };
    run.wait(id, Wait::Children);
    let handler = run.process[element].activity().and_then(|activity| activity.compensation_handler);
    let stage = if handler.is_some() { Stage::Inside } else { Stage::Compensate };
    let undoing = run.spawn(Token { locals, undo: inner, ..Token::new(id, element, Role::Undoing, stage) });
    if let Some(handler) = handler {
        run.spawn(Token::new(undoing, handler, Role::Flow, Stage::Begin));
    }
    Ok(())
}

/// Frees records that will never be used.
pub(crate) fn discard(records: Stack<Undo>, parts: &mut Parts) -> Result<(), LoadError> {
    if records.is_empty() {
        return Ok(());
    }
    let mut level = vec![records];
    while !level.is_empty() {
        parts.require(level.iter().flat_map(Stack::parts))?;
        for records in take(&mut level) {
            for Undo { locals, inner, .. } in records.into_vec(parts)? {
                locals.release(parts);
                level.push(inner);
            }
        }
    }
    Ok(())
}
