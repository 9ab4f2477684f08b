//! Scopes: subprocesses of every kind, and the process itself.

use bpmn_defs::NodeIndex;
use bpmn_defs::model::Scope;

use super::armed_event;
use crate::run::{Progress, Run};
use crate::state::{Role, Stage, Token, TokenId, Wait};

pub(super) fn scope_of<'a>(run: &Run<'a>, id: TokenId) -> Option<&'a Scope> {
    run.process.scope_of(run.state.tokens[id].node)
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

pub(super) fn enter(run: &mut Run, id: TokenId, entries: &[NodeIndex]) -> Progress {
    for &entry in entries.iter().rev() {
        run.spawn(Token::new(id, entry, Role::Walker, Stage::Begin));
    }
    armed_event::arm(run, id, event_starts(run, id));
    run.set_stage(id, Stage::Inside);
    await_content(run, id)
}

/// The start events of a scope's event subprocesses.
pub(super) fn event_starts<'a>(
    run: &Run<'a>,
    id: TokenId,
) -> impl DoubleEndedIterator<Item = NodeIndex> + use<'a> {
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
