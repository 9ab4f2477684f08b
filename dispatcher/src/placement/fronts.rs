//! Where each queue begins, as far as this dispatcher knows.

use std::collections::BTreeMap;

use weir_store::Queue;

use super::surveyor::Survey;

/// The queues that may have ready jobs, each with a rank that none of them is below.
#[derive(Default)]
pub(super) struct Fronts(BTreeMap<Queue, i64>);

impl Fronts {
    /// Takes in a survey, which may be older than the latest news. Rounds drop the served types
    /// that have run out, and never look at the others.
    pub fn merge(&mut self, survey: Survey, is_served: impl Fn(&str) -> bool) {
        self.0.retain(|queue, _| is_served(&queue.job_type));
        self.note(&survey);
    }

    /// Takes in jobs that became ready.
    pub fn note(&mut self, ready: &[(Queue, i64)]) {
        for (queue, rank) in ready {
            let front = self.0.entry(queue.clone()).or_insert(*rank);
            *front = (*front).min(*rank);
        }
    }

    /// Takes in what a round has left of a queue: nothing, or jobs from this rank on.
    pub fn advance(&mut self, queue: &Queue, rank: Option<i64>) {
        match rank {
            Some(rank) => self.0.insert(queue.clone(), rank),
            None => self.0.remove(queue),
        };
    }

    /// The queues of one job type come together.
    pub fn iter(&self) -> impl Iterator<Item = (&Queue, i64)> {
        self.0.iter().map(|(queue, rank)| (queue, *rank))
    }
}
