//! What a batch adds to metrics and logs. It counts only once the batch is committed, since one that
//! fails is run again.

use std::sync::Arc;
use std::time::Duration;

use weir_engine::{Incident, InstanceId, Status};

use super::writes::Writes;
use crate::Definition;

enum Fact {
    Started,
    Completed { after: Duration },
    Cancelled,
    Retried,
    Raised(Box<Incident>),
}

/// A step that only leads from one activity to the next adds nothing.
#[derive(Default)]
pub(super) struct Tally(Vec<(InstanceId, Arc<Definition>, Fact)>);

impl Tally {
    pub(super) fn of(writes: &Writes) -> Self {
        let mut facts = Vec::new();
        for one in &writes.stepped {
            let mut note = |fact| facts.push((one.id, one.definition.clone(), fact));
            if one.start.is_some() {
                note(Fact::Started);
            }
            match one.step.status {
                Status::Active => {}
                Status::Completed => {
                    let after = writes.now.duration_since(one.started_at).try_into().unwrap_or_default();
                    note(Fact::Completed { after });
                }
                Status::Cancelled => note(Fact::Cancelled),
            }
            // Resuming offers the same attempts again.
            if !one.has_resumed() {
                one.step.jobs.put.iter().filter(|job| job.is_retry).for_each(|_| note(Fact::Retried));
            }
            one.step.incidents.put.iter().for_each(|incident| note(Fact::Raised(Box::new(incident.clone()))));
        }
        Self(facts)
    }

    pub(super) fn record(self) {
        for (instance, definition, fact) in self.0 {
            let meters = definition.meters();
            match fact {
                Fact::Started => meters.started.increment(1),
                Fact::Completed { after } => {
                    meters.completed.increment(1);
                    meters.duration.record(after);
                }
                Fact::Cancelled => meters.cancelled.increment(1),
                Fact::Retried => meters.retries.increment(1),
                Fact::Raised(incident) => record_incident(instance, &definition, &incident),
            }
        }
    }
}

pub(crate) fn record_incident(instance: InstanceId, definition: &Definition, incident: &Incident) {
    definition.meters().incidents.increment(1);
    tracing::warn!(
        %instance,
        incident = %format_args!("{instance}-{}", incident.id),
        tenant = definition.tenant.as_str(),
        process = &*definition.process.key,
        element = &*incident.element_id,
        cause = incident.message.as_str(),
        "an incident was raised"
    );
}
