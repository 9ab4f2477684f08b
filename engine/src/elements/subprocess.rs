//! Scopes: subprocesses of every kind, and the process itself.

use bpmn_defs::model::{ElementIndex, Process, Scope};

use super::armed_event;
use crate::run::{Progress, Run};
use crate::state::{Flag, Role, Stage, Token, TokenId, Wait};
use crate::types::LoadError;

pub(super) fn scope_of<'a>(run: &Run<'a>, id: TokenId) -> Option<&'a Scope> {
    run.process.scope_of(run.state.tokens[id].element)
}

pub(crate) fn create_data(run: &mut Run, id: TokenId) -> Progress {
    let objects = scope_of(run, id).map_or(&[][..], |scope| &scope.data_objects);
    run.each(id, objects, Stage::StartListeners, |run, object| {
        if run.state.tokens[id].locals.contains(&object.name) {
            return Ok(());
        }
        let value = run.evaluate(id, |it| it.json(&object.value))?;
        run.set_in(id, &object.name, value)
    })
}

pub(super) fn enter(run: &mut Run, id: TokenId, entries: &[ElementIndex]) -> Progress {
    run.set_stage(id, Stage::Inside);
    if !release_placed(run, id) {
        for &entry in entries.iter().rev() {
            run.spawn(Token::new(id, entry, Role::Flow, Stage::Begin));
        }
    }
    if is_taken_over(run, id) {
        run.state.tokens[id].flags.set(Flag::Interrupted, true);
    } else {
        armed_event::arm(run, id, event_starts(run, id));
    }
    await_content(run, id)
}

/// Starts the tokens that a move has placed in a scope, unless listeners or compensation must run there
/// first. Returns whether the scope has such tokens.
pub(crate) fn release_placed(run: &mut Run, scope: TokenId) -> bool {
    let tokens = &run.state.tokens;
    let placed = tokens.children_where(scope, |token| matches!(token.wait, Some(Wait::Placed)));
    let is_busy = |token: &Token| token.is_terminating() || token.role == Role::Undoing;
    if tokens[scope].stage == Stage::Inside && !tokens.children(scope).any(|(_, token)| is_busy(token)) {
        placed.iter().rev().for_each(|&id| run.wake(id));
    }
    !placed.is_empty()
}

/// Whether an element is an event subprocess that interrupts its scope.
pub(crate) fn takes_over(process: &Process, element: ElementIndex) -> bool {
    let content = process[element].scope().filter(|_| process[element].is_event_subprocess());
    content
        .and_then(|scope| scope.start_events.first())
        .is_some_and(|&start| !armed_event::is_repeatable(&process[start]))
}

fn is_taken_over(run: &Run, scope: TokenId) -> bool {
    let mut running = run.state.tokens.children(scope).filter(|(_, token)| !token.is_terminating());
    running.any(|(_, token)| {
        token.role == Role::Flow && token.element.is_some_and(|element| takes_over(run.process, element))
    })
}

/// Arms or disarms a scope's event subprocesses after a move into or out of an interrupting one.
pub(crate) fn rearm_handlers(run: &mut Run, scope: TokenId) -> Result<(), LoadError> {
    let is_taken = is_taken_over(run, scope);
    match (run.state.tokens[scope].flags.set(Flag::Interrupted, is_taken), is_taken) {
        (true, false) => armed_event::arm(run, scope, event_starts(run, scope)),
        (false, true) => {
            let starts: Vec<_> = event_starts(run, scope).map(Some).collect();
            run.terminate(run.state.tokens.children_where(scope, |token| starts.contains(&token.element)))?;
        }
        _ => {}
    }
    Ok(())
}

/// The start events of a scope's event subprocesses.
pub(super) fn event_starts<'a>(
    run: &Run<'a>,
    id: TokenId,
) -> impl DoubleEndedIterator<Item = ElementIndex> + use<'a> {
    let process = run.process;
    let handlers = scope_of(run, id).map_or(&[][..], |scope| &scope.event_subprocesses);
    handlers.iter().filter_map(move |&handler| process[handler].scope()?.start_events.first().copied())
}

pub(crate) fn await_content(run: &mut Run, id: TokenId) -> Progress {
    if run.has_content(id) {
        run.wait(id, Wait::Children);
    } else if run.state.tokens[id].role == Role::Undoing {
        run.remove(id)?;
    } else {
        run.set_stage(id, Stage::Disarm);
    }
    Ok(())
}
