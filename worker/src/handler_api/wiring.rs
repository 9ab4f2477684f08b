//! What passes between a node and a handler that is made with `Handler::wired`, beyond a job and its outcome.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use weir_engine::{JobInput, JobOutcome, Needs, Reads};

/// How a call of a handler has ended.
#[derive(Debug)]
pub enum Ended {
    Outcome(JobOutcome),
    /// The job was cancelled or moved meanwhile.
    Cancelled,
    Unavailable(Unavailable),
}

/// The handler could not be reached, or has asked to be left alone. That is not the job's fault.
#[derive(Debug)]
pub struct Unavailable {
    /// Operators see it, so it quotes nothing of the job or the answer.
    pub cause: String,
    pub retry_after: Option<Duration>,
    /// The attempt's outcome, if the outage has lasted too long.
    pub failure: JobOutcome,
}

impl From<JobOutcome> for Ended {
    fn from(outcome: JobOutcome) -> Self {
        Self::Outcome(outcome)
    }
}

pub(crate) type LoadInput = dyn Fn(Needs) -> BoxFuture<'static, Result<JobInput, Ended>> + Send + Sync;

/// What a node offers the handler of one attempt.
#[derive(Clone)]
pub struct Wiring {
    pub time_limit: Option<Duration>,
    /// The variables that the operator keeps from the handler.
    pub(super) omitted: Vec<String>,
    pub(super) load: Arc<LoadInput>,
}

impl Wiring {
    /// Reads the job's input again, with other variables than those that it came with.
    pub async fn reload(&self, reads: Reads, also_omitted: &[String]) -> Result<JobInput, Ended> {
        (self.load)(Needs { reads, omitted: [&self.omitted, also_omitted].concat() }).await
    }
}
