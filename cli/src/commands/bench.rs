//! `weir bench`.

use std::path::PathBuf;

use anyhow::Context;
use serde_json::json;

use crate::bench::throughput::{Mode, Report, Workload};
use crate::bench::{Rig, balancing, queries};
use crate::local::GivenServers;
use crate::table::Table;
use crate::{shutdown, terminal};

/// Measure throughput or searches, or compare the balancing strategies
///
/// On a Postgres that you name, a benchmark creates databases of its own and drops them afterwards.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// Run instances of 10 no-op tasks as fast as possible, and check each one's result
    Throughput {
        #[command(flatten)]
        workload: Workload,
        /// Also run this program on the same Postgres, and compare
        #[arg(long, value_name = "PROGRAM")]
        peer: Option<PathBuf>,
        #[command(flatten)]
        setting: Setting,
    },
    /// Time a page of each search, with all of the data and with a tenth of it
    Queries {
        #[command(flatten)]
        archive: queries::Archive,
        #[command(flatten)]
        setting: Setting,
    },
    /// Compare the delay of instances of 5 tasks under each strategy
    Balancing {
        #[command(flatten)]
        experiment: balancing::Experiment,
        /// Where the chart goes
        #[arg(long, value_name = "FILE", default_value = "balancing.svg")]
        chart: PathBuf,
        #[command(flatten)]
        setting: Setting,
    },
}

#[derive(clap::Args)]
struct Setting {
    #[command(flatten)]
    servers: GivenServers,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        if cfg!(debug_assertions) {
            eprintln!("warning: this is a debug build, which is many times slower than a release build");
        }
        shutdown::on_signal()?.run_until_cancelled(self.benchmark.run()).await.context("interrupted")?
    }
}

impl Benchmark {
    async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Throughput { workload, peer, setting } => {
                let report = workload.measure(&Rig::start(&setting.servers).await?, peer.as_deref()).await?;
                terminal::print(if setting.json {
                    terminal::json(&json!(report))
                } else {
                    summary(&report)
                })?;
            }
            Self::Queries { archive, setting } => {
                let timings = archive.measure(&Rig::start(&setting.servers).await?).await?;
                terminal::print(match setting.json {
                    true => terminal::json(&json!({ "items": timings })),
                    false => queries::table(&timings).to_string(),
                })?;
            }
            Self::Balancing { experiment, chart, setting } => {
                let outcomes = experiment.run(&Rig::start(&setting.servers).await?).await?;
                terminal::print(match setting.json {
                    true => terminal::json(&json!({ "items": outcomes })),
                    false => balancing::report::tables(&outcomes, experiment.instances.into()),
                })?;
                if experiment.has_chart() {
                    balancing::report::draw(&outcomes, &chart)?;
                    eprintln!("The chart is in {}", chart.display());
                }
            }
        }
        Ok(())
    }
}

fn summary(report: &Report) -> String {
    let Report { cores, workers, postgres, fsync, phases, peak_memory, peer } = report;
    let mut table =
        Table::new(["STARTS", "INSTANCES", "ACTIVITIES/S", "P50 ms", "P90 ms", "P99 ms", "MAX ms"]);
    for phase in phases {
        let counts = [
            phase.mode.to_string(),
            phase.instances.to_string(),
            format!("{:.0}", phase.activities_per_second),
        ];
        let latency = phase.latency_ms;
        let times = [latency.p50, latency.p90, latency.p99, latency.max].map(|time| format!("{time:.1}"));
        table.row(counts.into_iter().chain(times));
    }
    let mut text = format!(
        "{cores} cores, {workers} workers, Postgres {postgres} with fsync {fsync}. Every instance's result is right.\n\n{table}\n"
    );
    if !peak_memory.is_empty() {
        let peaks: Vec<_> =
            peak_memory.iter().map(|peak| format!("{} {} MiB", peak.process, peak.mebibytes)).collect();
        text += &format!("\nPeak memory: {}", peaks.join(", "));
    }
    if let Some(peer) = peer {
        let (name, rate) = (terminal::line(&peer.name), peer.steps_per_second);
        text +=
            &format!("\n{name}: {rate:.0} steps/s at best, and {:.0} alone", 1e3 / peer.alone_ms_per_step);
        for phase in phases.iter().filter(|phase| phase.mode != Mode::Paced) {
            let theirs = if phase.mode == Mode::Alone { 1e3 / peer.alone_ms_per_step } else { rate };
            text +=
                &format!("\nWeir, {}: {:.1} times that", phase.mode, phase.activities_per_second / theirs);
        }
    }
    text
}
