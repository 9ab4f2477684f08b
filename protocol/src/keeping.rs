//! What a node can't know by itself when it decides whether to keep an instance's next job.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Tenant;

/// Dispatchers repeat their advice three times within this many seconds, so a node forgets older advice.
pub const ADVICE_LIFETIME: f64 = 1.5;

/// The default raises no objection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeepAdvice {
    /// Tenants whose jobs wait in Postgres for this node's slots, each with the highest rank that may go before
    /// them. No other tenant's job may.
    pub waiting: Vec<(Tenant, i64)>,
    /// The job types that are quick enough to go before all the waiting jobs.
    pub passing: Vec<Arc<str>>,
    /// The job types that another node runs clearly faster, or fails less often.
    pub better_elsewhere: Vec<Arc<str>>,
    /// Another node's queue is clearly shorter.
    pub is_crowded: bool,
}

impl KeepAdvice {
    pub fn allows(&self, job_type: &Arc<str>, tenant: &Tenant, rank: i64) -> bool {
        let is_first = || self.waiting.iter().all(|(other, highest)| other == tenant && rank <= *highest);
        !self.better_elsewhere.contains(job_type) && (is_first() || self.passing.contains(job_type))
    }
}
