//! How many attempts a job has left, and how long it pauses between them.

use std::borrow::Cow;
use std::sync::LazyLock;

use bpmn_defs::model::{ElementIndex, JobPolicy, Process, Setting};
use bpmn_defs::time::RetryCycle;

use crate::state::{JobState, Stage, Token};

/// The three attempts of a job whose element has no retry cycle.
static DEFAULT_CYCLE: LazyLock<RetryCycle> =
    LazyLock::new(|| RetryCycle::parse("PT1S,PT2S").expect("it is a list of durations"));

/// A listener on a sequence flow has the policy of the element that the flow leaves.
pub(super) fn job_policy<'a>(process: &'a Process, token: &Token) -> Option<(ElementIndex, &'a JobPolicy)> {
    let source = token.via.filter(|_| token.stage == Stage::Take).map(|flow| process[flow].source);
    source.or(token.element).map(|element| (element, &process[element].jobs))
}

pub(crate) fn retry_cycle<'a>(process: &'a Process, token: &Token) -> Cow<'a, RetryCycle> {
    let computed = token.job.as_ref().and_then(|job| RetryCycle::parse(job.retries.as_deref()?).ok());
    match (computed, job_policy(process, token).and_then(|(_, policy)| policy.retries.as_ref())) {
        (Some(cycle), _) => Cow::Owned(cycle),
        (None, Some(Setting::Fixed(cycle))) => Cow::Borrowed(cycle),
        _ => Cow::Borrowed(&DEFAULT_CYCLE),
    }
}

impl JobState {
    /// The attempts that an external worker or an operator has given it, unless they are used up.
    pub fn granted_attempts(&self) -> Option<u32> {
        self.failure.as_ref()?.retries.filter(|retries| *retries > 0)
    }

    /// Includes the present attempt. `None` if the attempts never run out.
    pub fn attempts_left(&self, cycle: &RetryCycle) -> Option<u32> {
        // A handler that counts its attempts itself may go on past the cycle's end.
        let by_cycle = || Some(cycle.attempts_left(self.failures)?.max(1));
        self.granted_attempts().or_else(by_cycle)
    }
}
