//! Jobs that wait for another system. Each attempt polls it once and leaves a checkpoint for the next,
//! so the job holds no slot while it waits.

use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use weir_engine::{Checkpoint, JobOutcome, Json, Retry};
use weir_worker::{Failure, Job};

use crate::services::Outcome;

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long a request that got no answer may still take effect.
pub(super) const REQUEST_LIFETIME: Duration = Duration::from_secs(20);
/// How long a cleanup keeps looking for what its cancelled job made. A node that was frozen may send its
/// request that late.
pub(super) const CLEANUP_WINDOW: Duration = Duration::from_secs(60);
/// Where a cleanup finds the checkpoint of the job that was cancelled.
pub(super) const CHECKPOINT_VARIABLE: &str = "checkpoint";
/// An outage of the other side becomes an incident after this long.
const OUTAGE_LIMIT: Duration = Duration::from_mins(10);
/// The same limit if the other side has never answered, which is more likely a mistake in the settings.
const FIRST_OUTAGE_LIMIT: Duration = Duration::from_mins(1);
const PAUSES: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(30));

/// The result of one poll: the job's outcome, or `None` to poll again.
pub(super) type Polled = Result<Option<JobOutcome>, Failure>;

/// A job's checkpoint, around the connector's own `state`. It is stored, so its fields must keep their names.
#[derive(Serialize, Deserialize)]
pub(super) struct Progress<S> {
    /// When the present wait began.
    since: Timestamp,
    failing_since: Option<Timestamp>,
    has_answered: bool,
    /// The attempt that saved it.
    attempt: u32,
    /// An attempt since then has ended without a checkpoint, so what it did is not known.
    #[serde(skip)]
    pub lost_an_attempt: bool,
    pub state: S,
}

impl<S: Serialize + DeserializeOwned> Progress<S> {
    pub fn new(job: &Job, state: S) -> Self {
        let (since, attempt) = (Timestamp::now(), job.attempt);
        Self { since, failing_since: None, has_answered: false, attempt, lost_an_attempt: false, state }
    }

    /// `None` in a first attempt. After a failed attempt or an incident, the clocks start again.
    pub fn of(job: &Job) -> Result<Option<Self>, Failure> {
        let saved: Option<Self> = job.input.checkpoint.as_ref().map(read).transpose()?;
        Ok(saved.map(|saved| match job.attempt > saved.attempt + 1 {
            true => Self { lost_an_attempt: true, ..Self::new(job, saved.state) },
            false => Self { attempt: job.attempt, lost_an_attempt: job.is_rescued, ..saved },
        }))
    }

    /// For a job that needs no checkpoint before it begins.
    pub fn or_new(job: &Job, state: S) -> Result<Self, Failure> {
        Ok(Self::of(job)?.unwrap_or_else(|| Self::new(job, state)))
    }

    /// The progress of a cleanup job, which begins with the state of the job that was cancelled.
    pub fn of_cleanup(job: &Job) -> Result<Self, Failure> {
        match (Self::of(job)?, job.input.variables.get(CHECKPOINT_VARIABLE)) {
            (Some(own), _) => Ok(own),
            (None, Some(left)) => Ok(Self::new(job, read::<Self>(left)?.state)),
            (None, None) => {
                Err(Failure::incident("only Weir starts this job, after it has cancelled another"))
            }
        }
    }

    pub fn waited(&self) -> Duration {
        time_since(self.since)
    }

    pub fn begin_to_wait(&mut self) {
        self.since = Timestamp::now();
    }

    /// Counts the whole wait as an outage, for a request that keeps failing while the polls between succeed.
    pub fn count_wait_as_failing(&mut self) {
        self.failing_since = Some(self.since);
    }

    /// Ends the attempt only to commit the state, before a request whose effect a crash must not lose.
    pub fn save(self, cleanup: &str) -> Outcome {
        self.pending(Duration::ZERO, Some(cleanup))
    }

    /// Ends the attempt: with the job's outcome, or with a checkpoint and a pause that grows with the wait.
    pub fn into_outcome(mut self, polled: Polled, job: &Job, cleanup: Option<&str>) -> Outcome {
        let mut pause = (self.waited() / 8).clamp(PAUSES.0, PAUSES.1);
        match polled {
            Ok(Some(outcome)) => return Ok(outcome),
            Ok(None) => (self.failing_since, self.has_answered) = (None, true),
            Err(Failure(JobOutcome::Failed { message, retry })) if retry != Retry::Never => {
                let failing = time_since(*self.failing_since.get_or_insert_with(Timestamp::now));
                if failing > if self.has_answered { OUTAGE_LIMIT } else { FIRST_OUTAGE_LIMIT } {
                    let minutes = failing.as_secs() / 60;
                    return Err(Failure::incident(format_args!("for {minutes} min: {message}")));
                }
                tracing::warn!(instance = job.instance_id, job = job.id, cause = ?message, "trying again later");
                let asked = if let Retry::NotBefore(asked) = retry { asked } else { Duration::ZERO };
                pause = pause.max(Duration::from_secs(1)).max(asked);
            }
            Err(failure) => return Err(failure),
        }
        self.pending(pause, cleanup)
    }

    fn pending(self, pause: Duration, cleanup: Option<&str>) -> Outcome {
        let checkpoint = Checkpoint { state: Json::from_value(&self)?, cleanup: cleanup.map(Into::into) };
        Ok(JobOutcome::Pending { pause, checkpoint })
    }
}

fn read<T: DeserializeOwned>(checkpoint: &Json) -> Result<T, Failure> {
    checkpoint
        .parse()
        .map_err(|error| Failure::incident(format_args!("the checkpoint can't be read: {error}")))
}

pub(super) fn time_since(then: Timestamp) -> Duration {
    Timestamp::now().duration_since(then).try_into().unwrap_or_default()
}

/// Marks what one job makes elsewhere. A job's id would not do: other clusters, and a database that
/// is restored, give out the same ids.
pub(super) fn new_tag() -> String {
    format!("weir-{:032x}", rand::random::<u128>())
}

/// Whether a text is one that [`new_tag`] gives. A cleanup deletes by its tag, so no other will do.
pub(super) fn is_tag(text: &str) -> bool {
    text.strip_prefix("weir-")
        .is_some_and(|hex| hex.len() == 32 && hex.bytes().all(|it| it.is_ascii_hexdigit()))
}
