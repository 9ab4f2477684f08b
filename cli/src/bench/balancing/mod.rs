//! How long instances take under each placement strategy.

mod case;
mod pinning;
pub mod report;
mod service;
mod trial;
mod workload;

use anyhow::Context;
use clap::ValueEnum;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;

use super::{Rig, cores};
use case::{Case, Contender, name};
use trial::{Outcome, Trial};

/// The chart has this many instance counts, evenly spaced.
const CHART_POINTS: usize = 6;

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
    /// Clusters that run side by side, except in case f [default: two for each core, at most 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=12))]
    parallel: Option<u8>,
    /// Leave out the chart, and the smaller bursts of case d that it needs
    #[arg(long)]
    no_chart: bool,
}

impl Experiment {
    pub fn has_chart(&self) -> bool {
        !self.no_chart && chosen(&self.case).contains(&Case::D)
    }

    pub async fn run(&self, rig: &Rig) -> anyhow::Result<Vec<Outcome>> {
        let (burning, sleeping): (Vec<_>, Vec<_>) =
            self.trials().into_iter().partition(|trial| trial.case == Case::F);
        let count = burning.len() + sleeping.len();
        let parallel = self.parallel.map_or((2 * cores()).min(8), usize::from);
        eprintln!("{count} runs, up to {parallel} side by side");
        let progress = &ProgressBar::new(count as u64);
        let run = |trial: Trial| async move {
            let outcome = trial.run(rig).await;
            progress.inc(1);
            outcome.with_context(|| format!("{} failed in case {}", name(&trial.strategy), name(&trial.case)))
        };
        let sleeping = stream::iter(sleeping).map(run).buffer_unordered(parallel);
        let outcomes = sleeping.chain(stream::iter(burning).then(run)).try_collect().await;
        progress.finish_and_clear();
        outcomes
    }

    /// Strategies take turns, so that a disturbance of the machine doesn't fall on one of them.
    fn trials(&self) -> Vec<Trial> {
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
            rounds.extend(
                (1..CHART_POINTS).rev().map(|step| (Case::D, instances * step / CHART_POINTS, first_seed)),
            );
        }
        let mean_task_ms = self.task_ms.into();
        let round = |(case, instances, seed)| {
            let strategies = chosen(&self.strategies).into_iter();
            strategies.map(move |strategy| Trial { case, strategy, instances, seed, mean_task_ms })
        };
        rounds.into_iter().flat_map(round).collect()
    }
}

/// Those that are named, once each, or else all.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    T::value_variants().iter().filter(|value| named.is_empty() || named.contains(value)).cloned().collect()
}
