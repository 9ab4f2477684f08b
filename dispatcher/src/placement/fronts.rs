//! Where each job type's queue begins, as far as this dispatcher knows.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::surveyor::Survey;

/// The types that may have ready jobs, each with a rank that none of them is below.
#[derive(Default)]
pub(super) struct Fronts(BTreeMap<Arc<str>, i64>);

impl Fronts {
    /// Takes in a survey, which may be older than the latest news. Rounds drop the served types
    /// that have run out, and never look at the others.
    pub fn merge(&mut self, survey: Survey, is_served: impl Fn(&str) -> bool) {
        self.0.retain(|job_type, _| is_served(job_type));
        self.note(&survey.into_iter().map(|(job_type, rank)| (job_type.into(), rank)).collect::<Vec<_>>());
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
