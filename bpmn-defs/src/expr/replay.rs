//! The record that lets an evaluation go on after a bean call.

use serde::{Deserialize, Serialize};

use super::EvalError;
use crate::Json;

/// What evaluation has seen so far: variables, properties, the time, and the answers of beans.
///
/// After [`EvalError::NeedsCall`], keep the replay while the job runs, give it the job's result
/// with [`Replay::answer`], and evaluate again. Up to that call the expression sees what it saw the
/// first time and repeats no change; after it, it sees the environment as the bean left it.
///
/// One replay may span several expressions, if they are evaluated again in the same order. After a
/// failure start a new one, so that corrected variables are seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replay {
    seen: Vec<Option<Json>>,
    #[serde(skip)]
    position: usize,
}

impl Replay {
    /// Records the result of the call that evaluation stopped at, and rewinds.
    pub fn answer(&mut self, result: Json) {
        self.seen.push(Some(result));
        self.position = 0;
    }

    /// Whether evaluation is still repeating what it did before the last bean call.
    pub fn is_retracing(&self) -> bool {
        self.position < self.seen.len()
    }

    /// What was seen at this point before, or else what `look` finds now.
    pub(super) fn observe(
        &mut self,
        look: impl FnOnce() -> Result<Option<Json>, EvalError>,
    ) -> Result<Option<Json>, EvalError> {
        if !self.is_retracing() {
            self.seen.push(look()?);
        }
        self.position += 1;
        Ok(self.seen[self.position - 1].clone())
    }
}
