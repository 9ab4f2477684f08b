//! `weir bench`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use serde_json::json;
use weir_bench::balancing::summary::{Spread, Summary};
use weir_bench::balancing::{self, Case, Contender, description};
use weir_bench::measure::name;
use weir_bench::queries::{self, Timing};
use weir_bench::testbed::Testbed;
use weir_bench::throughput::{Mode, Report, Workload};
use weir_worker::shutdown;

use crate::flags::servers::OptionalServers;
use crate::output::table::Table;
use crate::output::{progress, terminal};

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
        dataset: queries::Dataset,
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
    servers: OptionalServers,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

impl Setting {
    async fn testbed(&self) -> anyhow::Result<Testbed> {
        progress::spin(progress::SERVERS, Testbed::start(&self.servers.given())).await
    }

    fn print(&self, json: serde_json::Value, text: String) -> Result<(), terminal::Closed> {
        terminal::print(if self.json { terminal::json(&json) } else { text })
    }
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
                let report = workload.measure(&setting.testbed().await?, peer.as_deref()).await?;
                setting.print(json!(report), summary(&report))?;
            }
            Self::Queries { dataset, setting } => {
                let timings = dataset.measure(&setting.testbed().await?).await?;
                setting.print(json!({ "items": timings }), search_table(&timings).to_string())?;
            }
            Self::Balancing { experiment, chart, setting } => {
                let outcomes = experiment.run(&setting.testbed().await?).await?;
                let cases = balancing::summary::by_case(&outcomes, experiment.instances.into());
                let tables = Vec::from_iter(cases.iter().map(case_table));
                setting.print(json!({ "items": outcomes }), tables.join("\n\n"))?;
                if experiment.has_chart() {
                    balancing::chart::draw(&outcomes, &chart)?;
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
        let (rate, latency) = (format!("{:.0}", phase.activities_per_second), phase.latency_ms);
        let times = [latency.p50, latency.p90, latency.p99, latency.max].map(|time| format!("{time:.1}"));
        table.row([phase.mode.to_string(), phase.instances.to_string(), rate].into_iter().chain(times));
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

fn search_table(timings: &[Timing]) -> Table {
    let mut table = Table::new(["SEARCH", "A TENTH ms", "ALL ms", "RATIO", "LAST PAGE ms"]);
    for &Timing { search, small_first, large_first, large_last } in timings {
        let figures =
            [small_first, large_first, large_first / small_first, large_last].map(|it| format!("{it:.2}"));
        table.row([search.trim_end_matches('?').to_owned()].into_iter().chain(figures));
    }
    table
}

fn case_table((case, strategies): (&Case, &BTreeMap<Contender, Summary>)) -> String {
    let adaptive = strategies.get(&Contender::Adaptive);
    let mut table = Table::new(["STRATEGY", "MEAN ms", "× ADAPTIVE", "P99 ms", "× ADAPTIVE", "PUSHED BACK"]);
    for (strategy, summary) in strategies {
        let cells = |figure: fn(&Summary) -> Spread| {
            let Spread { mean, deviation } = figure(summary);
            let deviation = deviation.map(|deviation| format!(" ± {deviation:.0}")).unwrap_or_default();
            let ratio =
                adaptive.map_or("-".into(), |adaptive| format!("{:.2}", mean / figure(adaptive).mean));
            [format!("{mean:.0}{deviation}"), ratio]
        };
        let delays = [cells(|it| it.mean_ms), cells(|it| it.p99_ms)].concat();
        let pushed_back = format!("{:.1}%", summary.pushed_back * 100.0);
        table.row([name(strategy)].into_iter().chain(delays).chain([pushed_back]));
    }
    format!("({}) {}\n{table}", name(case), description(*case))
}
