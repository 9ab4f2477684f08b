//! How many no-op activities a cluster commits per second.

mod check;
mod load;
mod peer;

use std::path::Path;
use std::time::Instant;

use anyhow::ensure;
use serde::Serialize;
use weir_devcluster::{Process, connect};

use crate::measure::{Latency, cores, name};
use crate::models::{chain, service_task};
use crate::testbed::{Cluster, Testbed};

const TASKS: usize = 10;
const WARM_UP_INSTANCES: usize = 1_000;
const LONE_INSTANCES: usize = 100;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Batches of starts, four at a time
    Batch,
    /// One request for each instance, from many clients
    Single,
    /// One instance at a time
    Alone,
    /// Small batches on a schedule, at half of the rate that `batch` reached before it
    Paced,
}

#[derive(clap::Args)]
pub struct Workload {
    /// How instances are started
    #[arg(long, value_delimiter = ',', default_value = "batch,single,alone,paced")]
    mode: Vec<Mode>,
    /// Instances to start in batches. A quarter as many are started singly, or paced
    #[arg(long, value_name = "N", default_value_t = 30_000, value_parser = clap::value_parser!(u32).range(4..=1_000_000))]
    instances: u32,
    /// Instances in each batch
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u16).range(1..=1_000))]
    batch_size: u16,
    /// Clients that each start an instance and wait for its end
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    clients: u16,
    /// Worker processes
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=32))]
    workers: u8,
    /// Measure `weir serve` instead of a cluster
    #[arg(long)]
    one_process: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub cores: usize,
    pub workers: u8,
    pub postgres: String,
    pub fsync: String,
    pub phases: Vec<Phase>,
    /// Of each Weir process, where the system keeps that figure.
    pub peak_memory: Vec<PeakMemory>,
    pub peer: Option<peer::Report>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Phase {
    pub mode: Mode,
    pub instances: usize,
    pub seconds: f64,
    pub activities_per_second: f64,
    /// Of whole instances.
    pub latency_ms: Latency,
}

#[derive(Serialize)]
pub struct PeakMemory {
    pub process: String,
    pub mebibytes: u64,
}

impl Workload {
    pub async fn measure(&self, testbed: &Testbed, peer: Option<&Path>) -> anyhow::Result<Report> {
        let mut before_batch = self.mode.iter().take_while(|mode| **mode != Mode::Batch);
        ensure!(before_batch.all(|mode| *mode != Mode::Paced), "the mode paced needs batch before it");
        let mut cluster = testbed.open(self.one_process).await?;
        let workers = if self.one_process { 0 } else { self.workers };
        for _ in 0..workers {
            cluster.spawn_worker(&[])?;
        }
        cluster.wait_for_workers().await?;
        let instances = self.instances as usize;
        deploy(&cluster, "warm-up").await?;
        load::in_batches(&cluster, "warm-up", WARM_UP_INSTANCES.min(instances), self.batch_size.into())
            .await?;

        let mut phases = Vec::new();
        for (index, &mode) in self.mode.iter().enumerate() {
            phases.push(self.phase(&cluster, &format!("chain-{index}"), mode, &phases).await?);
        }
        let peak_memory =
            cluster.workers.iter().chain([&cluster.dispatcher]).filter_map(peak_memory).collect();
        let database = connect(&cluster.launcher.servers.database_url).await?;
        let settings =
            "SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('fsync')";
        let settings = database.query_one(settings, &[]).await?;
        drop(cluster);

        let peer = match peer {
            Some(program) => Some(peer::measure(testbed, program).await?),
            None => None,
        };
        let (postgres, fsync) = (settings.get(0), settings.get(1));
        Ok(Report { cores: cores(), workers, postgres, fsync, phases, peak_memory, peer })
    }

    async fn phase(
        &self,
        cluster: &Cluster,
        key: &str,
        mode: Mode,
        earlier: &[Phase],
    ) -> anyhow::Result<Phase> {
        let count = match mode {
            Mode::Batch => self.instances as usize,
            Mode::Single | Mode::Paced => self.instances as usize / 4,
            Mode::Alone => LONE_INSTANCES.min(self.instances as usize),
        };
        deploy(cluster, key).await?;
        eprintln!("{mode}: running {count} instances");
        let started = Instant::now();
        let client_times = match mode {
            Mode::Batch => {
                load::in_batches(cluster, key, count, self.batch_size.into()).await.map(|()| Vec::new())?
            }
            Mode::Single => load::singly(cluster, key, count, self.clients.into()).await?,
            Mode::Alone => load::singly(cluster, key, count, 1).await?,
            Mode::Paced => {
                let peak =
                    earlier.iter().map(|phase| phase.instances as f64 / phase.seconds).fold(0.0, f64::max);
                load::paced(cluster, key, count, peak / 2.0).await?
            }
        };
        let seconds = started.elapsed().as_secs_f64();

        eprintln!("{mode}: checking their results");
        let lifetimes = check::results(cluster, key, count).await?;
        let latencies = match mode {
            Mode::Batch => lifetimes,
            Mode::Single | Mode::Alone => client_times,
            Mode::Paced => {
                client_times.iter().zip(lifetimes).map(|(start, lifetime)| start + lifetime).collect()
            }
        };
        let activities_per_second = (count * TASKS) as f64 / seconds;
        Ok(Phase {
            mode,
            instances: count,
            seconds,
            activities_per_second,
            latency_ms: Latency::of(latencies)?,
        })
    }
}

async fn deploy(cluster: &Cluster, key: &str) -> anyhow::Result<()> {
    let tasks: Vec<_> = task_ids().map(|id| service_task(&id, "weir.noop", &[])).collect();
    cluster.deploy(chain(key, &tasks)).await
}

fn task_ids() -> impl Iterator<Item = String> {
    (1..=TASKS).map(|number| format!("task{number}"))
}

fn peak_memory(process: &Process) -> Option<PeakMemory> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    let mebibytes = kibibytes.trim().parse::<u64>().ok()? / 1024;
    Some(PeakMemory { process: process.name().into(), mebibytes })
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&name(self))
    }
}
