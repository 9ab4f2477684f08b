//! What a commit made possible. It only wakes others early: each of them also polls.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weir_engine::InstanceId;

/// One tenant's ready jobs of one type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Queue {
    pub job_type: Arc<str>,
    pub tenant: Arc<str>,
}

impl Queue {
    pub fn new(job_type: impl Into<Arc<str>>, tenant: impl Into<Arc<str>>) -> Self {
        Self { job_type: job_type.into(), tenant: tenant.into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct News {
    /// The queues in which jobs became ready, each with its lowest rank.
    pub ready: Vec<(Queue, i64)>,
    /// Instances that ended, raised an incident, or wait for a person or a message.
    pub rested: Vec<InstanceId>,
    /// How soon the relay has work for each tenant: a timer, an effect on another instance, a message to match.
    pub relay_in: Vec<(Arc<str>, Duration)>,
}

impl News {
    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.rested.is_empty() && self.relay_in.is_empty()
    }

    pub fn merge(&mut self, other: Self) {
        other.ready.iter().for_each(|(queue, rank)| self.note_ready(&queue.job_type, &queue.tenant, *rank));
        self.rested.extend(other.rested);
        other.relay_in.iter().for_each(|(tenant, delay)| self.note_relay_in(tenant, *delay));
    }

    pub fn note_ready(&mut self, job_type: &Arc<str>, tenant: &Arc<str>, rank: i64) {
        match self.ready.iter_mut().find(|(known, _)| known.job_type == *job_type && known.tenant == *tenant)
        {
            Some((_, lowest)) => *lowest = rank.min(*lowest),
            None => self.ready.push((Queue::new(job_type.clone(), tenant.clone()), rank)),
        }
    }

    pub(crate) fn note_relay_in(&mut self, tenant: &Arc<str>, delay: Duration) {
        match self.relay_in.iter_mut().find(|(known, _)| known == tenant) {
            Some((_, soonest)) => *soonest = delay.min(*soonest),
            None => self.relay_in.push((tenant.clone(), delay)),
        }
    }
}
