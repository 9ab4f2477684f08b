//! Standard loops: one iteration after another while a condition holds.

use bpmn_defs::model::StandardLoop;

use super::multi_instance::{model_of, progress, spawn_iteration};
use crate::run::{Progress, Run};
use crate::state::{Role, Stage, TokenId, Wait};

/// The condition sees the number of iterations so far as `loopCounter`.
pub(crate) fn iterate(run: &mut Run, id: TokenId, model: &StandardLoop) -> Progress {
    let done = progress(run, id).started;
    run.store_count(id, "loopCounter", done);
    let goes_on = model.maximum.is_none_or(|maximum| done < maximum)
        && match &model.condition {
            Some(condition) if model.test_before || done > 0 => run
                .evaluate(id, |it| it.holds(condition))
                .map_err(|stop| stop.within("the loop's condition"))?,
            _ => true,
        };
    if !goes_on {
        return run.goto(id, Stage::Disarm);
    }
    run.wait(id, Wait::Children);
    spawn_iteration(run, id).map(drop)
}

/// Whether this is a later iteration of a standard loop. It is a new event, since a loop may be polling.
pub(crate) fn is_further_round(run: &Run, id: TokenId) -> bool {
    let tokens = &run.state.tokens;
    tokens[id].role == Role::Iteration
        && model_of(run, id).is_none()
        && tokens[tokens.parent(id)].repeat.as_ref().is_some_and(|repeat| repeat.started > 1)
}
