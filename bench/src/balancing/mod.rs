//! How long instances take under each placement strategy.

mod case;
pub mod chart;
mod pinning;
mod run;
mod schedule;
mod service;
pub mod summary;
mod workload;

use anyhow::Context;
use clap::ValueEnum;

use crate::measure::{cores, name, progress_bar};
use crate::testbed::Testbed;
pub use case::{Case, Contender, description};
use run::{Outcome, Run};

/// The chart has this many instance counts, evenly spaced.
const CHART_POINTS: usize = 6;
/// Keeps the cores under half busy. At twice this rate, delays grow by a fifth.
const JOBS_PER_CORE_SECOND: f64 = 125.0;
/// The private Postgres has connections for no more.
const MOST_CLUSTERS: u8 = 12;

#[derive(clap::Args)]
pub struct Experiment {
    /// The cases to run [default: all that this machine can]
    #[arg(long, value_delimiter = ',')]
    case: Vec<Case>,
    /// The strategies to compare [default: all]
    #[arg(long, value_delimiter = ',')]
    strategies: Vec<Contender>,
    /// Runs of each strategy in each case, each with another seed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    repeats: u8,
    /// Instances in each run
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u16).range(6..=1_000))]
    pub instances: u16,
    /// A task's mean time on the fastest node
    #[arg(long, value_name = "MS", default_value_t = 40, value_parser = clap::value_parser!(u16).range(10..=1_000))]
    task_ms: u16,
    /// The seed of the first run's workload
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// Clusters that run side by side, except in case f [default: as many as the cores bear without distortion]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_CLUSTERS)))]
    parallel: Option<u8>,
    /// Leave out the chart, and the smaller bursts of case d that it needs
    #[arg(long)]
    no_chart: bool,
}

impl Experiment {
    pub fn has_chart(&self) -> bool {
        !self.no_chart && chosen(&self.case).contains(&Case::D)
    }

    pub async fn run(&self, testbed: &Testbed) -> anyhow::Result<Vec<Outcome>> {
        let runs = self.runs();
        let progress = progress_bar("runs", runs.len());
        let execute = async |run: Run| {
            let Run { case, strategy, instances, seed, .. } = run;
            let label = format!("({}) {}, {instances} instances, seed {seed}", name(&case), name(&strategy));
            let outcome = run.execute(testbed).await.context(label.clone())?;
            let (mean, p99) = (outcome.delay_ms.mean, outcome.quick_delay_ms.p99);
            progress.suspend(|| eprintln!("{label}: mean {mean:.0} ms, p99 {p99:.0} ms"));
            progress.inc(1);
            Ok(outcome)
        };
        let outcomes = schedule::side_by_side(runs, |run| self.share_of_machine(run), execute).await;
        progress.finish_and_clear();
        outcomes
    }

    fn share_of_machine(&self, run: &Run) -> f64 {
        let by_rate = run.jobs_per_second() / (JOBS_PER_CORE_SECOND * cores() as f64);
        match self.parallel {
            _ if run.burns() => 1.0,
            Some(count) => 1.0 / f64::from(count),
            None => by_rate.max(1.0 / f64::from(MOST_CLUSTERS)),
        }
    }

    /// Strategies take turns, so that a disturbance of the machine doesn't fall on one of them.
    fn runs(&self) -> Vec<Run> {
        let (instances, first_seed) = (usize::from(self.instances), u64::from(self.seed));
        let mut cases = chosen(&self.case);
        if self.case.is_empty() && !(cfg!(target_os = "linux") && cores() > 1) {
            eprintln!("Case f is left out: it needs Linux and two cores");
            cases.retain(|&case| case != Case::F);
        }
        let seeds = first_seed..first_seed + u64::from(self.repeats);
        let mut rounds: Vec<_> =
            seeds.flat_map(|seed| cases.iter().map(move |&case| (case, instances, seed))).collect();
        if self.has_chart() {
            let smaller = (1..CHART_POINTS).rev().map(|step| instances * step / CHART_POINTS);
            rounds.extend(smaller.map(|instances| (Case::D, instances, first_seed)));
        }
        let mean_task_ms = self.task_ms.into();
        let round = |(case, instances, seed)| {
            let strategies = chosen(&self.strategies).into_iter();
            strategies.map(move |strategy| Run { case, strategy, instances, seed, mean_task_ms })
        };
        rounds.into_iter().flat_map(round).collect()
    }
}

/// Those that are named, once each, or else all.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    T::value_variants().iter().filter(|value| named.is_empty() || named.contains(value)).cloned().collect()
}
