//! Where each job type's queue begins, as far as this dispatcher knows.

use std::collections::BTreeMap;
use std::sync::Arc;

/// The types that may have ready jobs, each with a rank that none of them is below.
#[derive(Default)]
pub(super) struct Fronts(BTreeMap<Arc<str>, i64>);

impl Fronts {
    pub fn reset(&mut self, types: Vec<(String, i64)>) {
        self.0 = types.into_iter().map(|(job_type, rank)| (job_type.into(), rank)).collect();
    }

    /// Takes in jobs that became ready.
    pub fn note(&mut self, ready: &[(Arc<str>, i64)]) {
        for (job_type, rank) in ready {
            let front = self.0.entry(job_type.clone()).or_insert(*rank);
            *front = (*front).min(*rank);
        }
    }

    /// Takes in what a round has left of a type: nothing, or jobs from this rank on.
    pub fn advance(&mut self, job_type: &Arc<str>, rank: Option<i64>) {
        match rank {
            Some(rank) => self.0.insert(job_type.clone(), rank),
            None => self.0.remove(job_type),
        };
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Arc<str>, i64)> {
        self.0.iter().map(|(job_type, rank)| (job_type, *rank))
    }
}
