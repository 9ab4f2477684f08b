//! How many no-op activities a cluster commits per second.

mod check;
mod peer;

use std::path::Path;
use std::time::Instant;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Cluster, Latency, Rig, cores, lifetime};
use crate::local::{Process, connect};
use crate::models::{chain, service_task};
use crate::progress;

const TASKS: usize = 10;
const WARM_UP_INSTANCES: usize = 1_000;
const LONE_INSTANCES: usize = 100;
/// Enough to keep the cluster busy while some batches are being started or finishing.
const BATCHES_IN_FLIGHT: usize = 4;

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Batches of starts, four at a time
    Batch,
    /// One request for each instance, from many clients
    Single,
    /// One instance at a time
    Alone,
}

#[derive(clap::Args)]
pub struct Workload {
    /// How instances are started
    #[arg(long, value_delimiter = ',', default_value = "batch,single,alone")]
    mode: Vec<Mode>,
    /// Instances to start in batches. A quarter as many are started singly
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
    pub async fn measure(&self, rig: &Rig, peer: Option<&Path>) -> anyhow::Result<Report> {
        let mut cluster = rig.cluster().await?;
        for _ in 0..self.workers {
            cluster.spawn_worker(&[])?;
        }
        cluster.wait_for_workers().await?;
        let instances = self.instances as usize;
        deploy(&cluster, "warm-up").await?;
        self.start_in_batches(&cluster, "warm-up", WARM_UP_INSTANCES.min(instances)).await?;

        let mut phases = Vec::new();
        for (index, &mode) in self.mode.iter().enumerate() {
            phases.push(self.phase(&cluster, &format!("chain-{index}"), mode).await?);
        }
        let peak_memory =
            cluster.workers.iter().chain([&cluster.dispatcher]).filter_map(peak_memory).collect();
        let database = connect(&cluster.launcher.servers.database_url).await?;
        let settings =
            "SELECT split_part(current_setting('server_version'), ' ', 1), current_setting('fsync')";
        let settings = database.query_one(settings, &[]).await?;
        drop(cluster);

        let peer = match peer {
            Some(program) => Some(peer::measure(rig, program).await?),
            None => None,
        };
        let (postgres, fsync) = (settings.get(0), settings.get(1));
        Ok(Report { cores: cores(), workers: self.workers, postgres, fsync, phases, peak_memory, peer })
    }

    async fn phase(&self, cluster: &Cluster, key: &str, mode: Mode) -> anyhow::Result<Phase> {
        let (count, clients) = match mode {
            Mode::Batch => (self.instances as usize, None),
            Mode::Single => (self.instances as usize / 4, Some(self.clients.into())),
            Mode::Alone => (LONE_INSTANCES.min(self.instances as usize), Some(1)),
        };
        deploy(cluster, key).await?;
        eprintln!("{mode}: running {count} instances");
        let started = Instant::now();
        let round_trips = match clients {
            Some(clients) => Some(start_singly(cluster, key, count, clients).await?),
            None => self.start_in_batches(cluster, key, count).await.map(|()| None)?,
        };
        let seconds = started.elapsed().as_secs_f64();

        eprintln!("{mode}: checking their results");
        let lifetimes = check::results(&cluster.client, key, count).await?;
        Ok(Phase {
            mode,
            instances: count,
            seconds,
            activities_per_second: (count * TASKS) as f64 / seconds,
            latency_ms: Latency::of(round_trips.unwrap_or(lifetimes))?,
        })
    }

    async fn start_in_batches(&self, cluster: &Cluster, key: &str, count: usize) -> anyhow::Result<()> {
        let size = usize::from(self.batch_size);
        let bar = &progress::bar("batches", count.div_ceil(size));
        let run_batch = |first: usize| async move {
            let items: Vec<_> = (first..count.min(first + size)).map(|number| start(key, number)).collect();
            let started = cluster.client.post("/instances/batch", &json!({ "items": items })).await?;
            let last = started["items"][items.len() - 1]["id"].as_str().context("a batch came back short")?;
            cluster.client.get(&format!("/instances/{last}?wait=5m")).await.map(|_| bar.inc(1))
        };
        let batches = stream::iter((0..count).step_by(size)).map(run_batch);
        batches.buffer_unordered(BATCHES_IN_FLIGHT).try_collect::<()>().await?;
        cluster.all_ended().await
    }
}

/// Returns the milliseconds that each client waited.
async fn start_singly(
    cluster: &Cluster,
    key: &str,
    count: usize,
    clients: usize,
) -> anyhow::Result<Vec<f64>> {
    let bar = &progress::bar("instances", count);
    let run = |number| async move {
        let sent = Instant::now();
        lifetime(&cluster.client.post("/instances?wait=5m", &start(key, number)).await?)?;
        let waited = sent.elapsed();
        bar.inc(1);
        Ok(waited.as_secs_f64() * 1e3)
    };
    stream::iter(0..count).map(run).buffer_unordered(clients).try_collect().await
}

async fn deploy(cluster: &Cluster, key: &str) -> anyhow::Result<Value> {
    let tasks: Vec<_> = task_ids().map(|id| service_task(&id, "weir.noop", &[])).collect();
    cluster.client.deploy(chain(key, &tasks)).await
}

fn task_ids() -> impl Iterator<Item = String> {
    (1..=TASKS).map(|number| format!("task{number}"))
}

fn start(key: &str, number: usize) -> Value {
    json!({ "key": key, "variables": { "number": number } })
}

fn peak_memory(process: &Process) -> Option<PeakMemory> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(PeakMemory {
        process: process.name().into(),
        mebibytes: kibibytes.trim().parse::<u64>().ok()? / 1024,
    })
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Batch => "batch",
            Self::Single => "single",
            Self::Alone => "alone",
        })
    }
}
