//! Which token a move starts from.

use super::illegal;
use super::plan::Plan;
use crate::people::open::{choices, open_tasks};
use crate::run::Run;
use crate::state::{Role, Stage, Token, TokenId, Wait};
use crate::types::{Actor, CommandError, Pick, Rejection};

/// With more places to start from than this, a move has to name one.
pub(super) const MOST_SOURCES: usize = 32;

/// The open user tasks that fit or, if there are none, whatever else the instance is at. An
/// iteration stands for its whole loop.
pub(super) fn sources(run: &mut Run, from: &Pick, by: &Actor) -> Result<Vec<TokenId>, CommandError> {
    run.state.load_all()?;
    let mut found = open_tasks(run, from, by)?;
    found.retain(|&id| run.is_on_path(id));
    if found.is_empty() && from.task.is_none() && by.limited_to.is_none() {
        found = other_places(run, from);
    }
    let tokens = &run.state.tokens;
    for id in found.iter_mut().filter(|id| tokens[**id].role == Role::Iteration) {
        *id = tokens.parent(*id);
    }
    found.sort_unstable();
    found.dedup();
    if !found.is_empty() {
        return Ok(found);
    }
    Err(match tokens.iter().any(|(_, token)| token.role == Role::Undoing) {
        true => illegal("compensation is under way there; move the instance once that is done"),
        false => from.not_open(),
    }
    .into())
}

fn other_places(run: &Run, from: &Pick) -> Vec<TokenId> {
    let fits = |token: &Token| match (&from.element_id, token.element) {
        (Some(name), Some(element)) => *run.process[element].id == **name && token.role != Role::Iteration,
        _ => !matches!(token.wait, Some(Wait::Children | Wait::Join)),
    };
    let is_settled = |token: &Token| {
        !token.is_terminating()
            && !matches!(token.stage, Stage::Compensate | Stage::CheckCompletion)
            && !matches!(token.wait, Some(Wait::Placed))
    };
    let tokens = run.state.tokens.iter().filter(|(_, token)| fits(token) && is_settled(token));
    tokens.map(|(id, _)| id).filter(|&id| run.is_on_path(id)).collect()
}

/// The plan of a move. It may have several sources if all of them give the same plan.
pub(super) fn agree(
    run: &Run,
    sources: &[TokenId],
    mut plan: impl FnMut(TokenId) -> Result<Plan, Rejection>,
) -> Result<Plan, CommandError> {
    let first = plan(sources[0]);
    let mut is_same = |&other: &TokenId| plan(other).ok().as_ref() == first.as_ref().ok();
    if sources.len() <= MOST_SOURCES && sources[1..].iter().all(&mut is_same) {
        Ok(first?)
    } else {
        Err(Rejection::Ambiguous(choices(run, sources)?).into())
    }
}
