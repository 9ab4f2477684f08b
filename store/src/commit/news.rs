//! What a commit made possible. It only wakes others early: each of them also polls.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use weir_engine::InstanceId;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct News {
    /// The types of the jobs that became ready, each with its lowest rank.
    pub ready: Vec<(Arc<str>, i64)>,
    /// Instances that ended, raised an incident, or wait for a person or a message.
    pub rested: Vec<InstanceId>,
    /// How soon the relay has work: a timer, an effect on another instance, a message to match.
    pub relay_in: Option<Duration>,
}

impl News {
    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.rested.is_empty() && self.relay_in.is_none()
    }

    pub fn merge(&mut self, other: Self) {
        other.ready.iter().for_each(|(job_type, rank)| self.note_ready(job_type, *rank));
        self.rested.extend(other.rested);
        if let Some(delay) = other.relay_in {
            self.note_relay_in(delay);
        }
    }

    pub fn note_ready(&mut self, job_type: &Arc<str>, rank: i64) {
        match self.ready.iter_mut().find(|(known, _)| known == job_type) {
            Some((_, lowest)) => *lowest = rank.min(*lowest),
            None => self.ready.push((job_type.clone(), rank)),
        }
    }

    pub(crate) fn note_relay_in(&mut self, delay: Duration) {
        self.relay_in = Some(self.relay_in.map_or(delay, |known| known.min(delay)));
    }
}
