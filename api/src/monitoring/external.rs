//! The attempts of external workers, which have no metrics port and no log of ours.

use metrics::counter;
use weir_engine::{Ending, InstanceId};

/// What is kept of a report while it is being committed.
pub enum ExternalAttempt {
    Completed,
    Failed { cause: String },
}

impl ExternalAttempt {
    pub fn of(ending: &Ending) -> Self {
        match ending {
            Ending::Failed { failure, .. } => {
                Self::Failed { cause: failure.message.clone().unwrap_or_default() }
            }
            _ => Self::Completed,
        }
    }

    pub fn record(self, instance: InstanceId, job: i64, worker: &str) {
        match self {
            Self::Completed => {
                counter!("weir_external_attempts_total", "outcome" => "completed").increment(1)
            }
            Self::Failed { cause } => {
                counter!("weir_external_attempts_total", "outcome" => "failed").increment(1);
                let job = format_args!("{instance}-{job}");
                tracing::warn!(%instance, %job, worker, cause, "an external task failed");
            }
        }
    }
}
