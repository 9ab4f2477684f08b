//! What a commit has made possible. A notification only wakes others early: each of them also polls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weir_engine::InstanceId;

use crate::Tenant;

/// One tenant's ready jobs of one type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Queue {
    pub job_type: Arc<str>,
    pub tenant: Tenant,
}

impl Queue {
    pub fn new(job_type: impl Into<Arc<str>>, tenant: impl Into<Arc<str>>) -> Self {
        Self { job_type: job_type.into(), tenant: Tenant(tenant.into()) }
    }
}

/// Queues that may have ready jobs, each with a rank that none of those jobs is below. A scan that starts
/// at that rank skips the dead index entries before it. The queues of one job type are neighbours.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueCursors(pub BTreeMap<Queue, i64>);

impl QueueCursors {
    /// Takes in that a job of this rank is ready.
    pub fn rewind(&mut self, queue: Queue, rank: i64) {
        self.0.entry(queue).and_modify(|lowest| *lowest = rank.min(*lowest)).or_insert(rank);
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(queue, rank)| self.rewind(queue.clone(), *rank));
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notification {
    /// The queues in which jobs became ready.
    pub ready: QueueCursors,
    /// Instances that ended, raised an incident, or wait for a person or a message.
    pub at_rest: Vec<InstanceId>,
    /// How soon the relay has work for each tenant: a timer, an effect on another instance, a message to match.
    pub relay_in: BTreeMap<Tenant, Duration>,
}

impl Notification {
    /// Of jobs that became ready, each given by its type, its tenant and its rank.
    pub fn of_ready(jobs: impl IntoIterator<Item = (String, String, i64)>) -> Self {
        let mut notification = Self::default();
        for (job_type, tenant, rank) in jobs {
            notification.ready.rewind(Queue::new(job_type, tenant), rank);
        }
        notification
    }

    pub fn is_empty(&self) -> bool {
        self.ready.0.is_empty() && self.at_rest.is_empty() && self.relay_in.is_empty()
    }

    pub fn merge(&mut self, other: Self) {
        self.ready.merge(&other.ready);
        self.at_rest.extend(other.at_rest);
        other.relay_in.iter().for_each(|(tenant, delay)| self.wake_relay(tenant, *delay));
    }

    pub fn wake_relay(&mut self, tenant: &Tenant, delay: Duration) {
        self.relay_in
            .entry(tenant.clone())
            .and_modify(|soonest| *soonest = delay.min(*soonest))
            .or_insert(delay);
    }
}
