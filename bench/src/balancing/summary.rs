//! The experiment's results, averaged over repeated runs.

use std::collections::BTreeMap;

use super::case::{Case, Contender};
use super::run::Outcome;

/// How one strategy did in one case.
pub struct Summary {
    pub mean_ms: Spread,
    /// Without the instances of the slow type, where there is one.
    pub p99_ms: Spread,
    /// The share of jobs that nodes gave back.
    pub pushed_back: f64,
}

/// Summarises the runs that had this many instances.
pub fn by_case(outcomes: &[Outcome], instances: usize) -> BTreeMap<Case, BTreeMap<Contender, Summary>> {
    let full = outcomes.iter().filter(|outcome| outcome.run.instances == instances);
    let mut cases = BTreeMap::<_, BTreeMap<_, _>>::new();
    for ((case, strategy), runs) in grouped(full, |outcome| (outcome.run.case, outcome.run.strategy)) {
        let summary = Summary {
            mean_ms: Spread::of(&runs, |run| run.delay_ms.mean),
            p99_ms: Spread::of(&runs, |run| run.quick_delay_ms.p99),
            pushed_back: Spread::of(&runs, |run| run.pushed_back as f64 / run.jobs as f64).mean,
        };
        cases.entry(case).or_default().insert(strategy, summary);
    }
    cases
}

/// The mean of repeated runs, and their sample standard deviation.
#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    pub deviation: Option<f64>,
}

impl Spread {
    pub(super) fn of(runs: &[&Outcome], figure: impl Fn(&Outcome) -> f64) -> Self {
        let count = runs.len() as f64;
        let mean = runs.iter().map(|run| figure(run)).sum::<f64>() / count;
        let squares: f64 = runs.iter().map(|run| (figure(run) - mean).powi(2)).sum();
        Self { mean, deviation: (runs.len() > 1).then(|| (squares / (count - 1.0)).sqrt()) }
    }
}

pub(super) fn grouped<'a, K: Ord>(
    outcomes: impl IntoIterator<Item = &'a Outcome>,
    key: impl Fn(&Outcome) -> K,
) -> BTreeMap<K, Vec<&'a Outcome>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for outcome in outcomes {
        groups.entry(key(outcome)).or_default().push(outcome);
    }
    groups
}
