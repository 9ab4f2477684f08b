//! What a batch adds to metrics and logs. It counts only once the batch is committed, since one that
//! fails is run again.

use std::sync::Arc;
use std::time::Duration;

use metrics::histogram;
use weir_engine::{Incident, InstanceId, Status, TraceContext};
use weir_store::commit::Writes;
use weir_store::definitions::Definition;

use crate::meters::{ProcessMeters, record_incident};

enum Change {
    Started,
    Completed { after: Duration },
    Cancelled,
    Retried,
    Raised(Box<(Incident, Option<TraceContext>)>),
}

/// A step that only leads from one activity to the next adds nothing.
pub(super) struct CommitMetrics(Vec<(InstanceId, Arc<Definition>, Change)>);

impl CommitMetrics {
    pub fn of(writes: &Writes) -> Self {
        let mut changes = Vec::new();
        for one in &writes.stepped {
            let mut note = |change| changes.push((one.id, one.definition.clone(), change));
            if one.start.is_some() {
                note(Change::Started);
            }
            match one.step.status {
                Status::Active => {}
                Status::Completed => {
                    let after = writes.now.duration_since(one.started_at).try_into().unwrap_or_default();
                    note(Change::Completed { after });
                }
                Status::Cancelled => note(Change::Cancelled),
            }
            // Resuming offers the same attempts again.
            if !one.has_resumed() {
                one.step.jobs.put.iter().filter(|job| job.is_retry).for_each(|_| note(Change::Retried));
            }
            one.step.incidents.put.iter().for_each(|incident| {
                note(Change::Raised(Box::new((incident.clone(), one.step.trace.clone()))))
            });
        }
        Self(changes)
    }

    pub fn record(self, requests: usize, took: Duration) {
        histogram!("weir_commit_batch_size").record(requests as f64);
        histogram!("weir_commit_duration_seconds").record(took);
        for (instance, definition, change) in self.0 {
            let meters = ProcessMeters::of(&definition);
            match change {
                Change::Started => meters.started.increment(1),
                Change::Completed { after } => {
                    meters.completed.increment(1);
                    meters.duration.record(after);
                }
                Change::Cancelled => meters.cancelled.increment(1),
                Change::Retried => meters.retries.increment(1),
                Change::Raised(raised) => {
                    record_incident(instance, &definition, &raised.0, raised.1.as_ref())
                }
            }
        }
    }
}
