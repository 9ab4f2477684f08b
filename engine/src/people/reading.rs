//! What a task user may read of an instance. Their right to read and what they read come from one
//! state, so nothing shows that was set after they lost their task.

use std::collections::BTreeSet;

use bpmn_defs::{Process, Variables};

use super::form_of;
use super::open::permit;
use crate::state::{State, TokenId, Wait};
use crate::types::{Actor, LoadError, Saved, TaskId};

/// The variables that the forms of the person's open tasks keep from them, or `None` if no open
/// task is theirs.
pub fn unreadable_variables(
    process: &Process,
    saved: &Saved,
    reader: &Actor,
) -> Result<Option<BTreeSet<String>>, LoadError> {
    let mut state = State::load(saved)?;
    state.load_all()?;
    let open = || state.tokens.iter().filter(|(_, token)| matches!(token.wait, Some(Wait::Task(_))));
    state.parts.require(open().filter_map(|(_, token)| token.task.as_ref()?.part()))?;
    let (mut elements, mut unreadable) = (BTreeSet::new(), BTreeSet::new());
    for (id, token) in open() {
        if !elements.contains(&token.element) && is_own(&state, id, reader)? {
            elements.insert(token.element);
            unreadable.extend(form_of(process, token).unreadable_variables());
        }
    }
    Ok((!elements.is_empty()).then_some(unreadable))
}

/// The variables that an open task sees, or `None` if the reader may not see that task.
pub fn task_variables(
    process: &Process,
    saved: &Saved,
    task: TaskId,
    reader: &Actor,
) -> Result<Option<Variables>, LoadError> {
    let mut state = State::load(saved)?;
    let Some((id, Wait::Task(_))) = state.waiter(task.0)? else { return Ok(None) };
    if !is_own(&state, id, reader)? {
        return Ok(None);
    }
    let form = reader.limited_to.as_ref().map(|_| form_of(process, &state.tokens[id]));
    let unreadable = form.map(|form| form.unreadable_variables()).unwrap_or_default();
    state.variables(id, usize::MAX, |name| !unreadable.contains(name)).map(Some)
}

fn is_own(state: &State, id: TokenId, reader: &Actor) -> Result<bool, LoadError> {
    Ok(state.task(id)?.is_some_and(|task| permit(&task, reader).is_ok()))
}
