//! One strategy in one case, on a cluster that has seen nothing else.

use std::process::Command;

use anyhow::ensure;
use futures_util::future::try_join_all;
use rustix::process::Signal;
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};
use weir_client::Variables;
use weir_client::cluster::{nodes, set_balancing};
use weir_client::instances::{self, Start};
use weir_devcluster::Process;

use super::case::{Case, Contender, Event};
use super::pinning::on_core;
use super::service::Service;
use super::workload::{self, Arrival, TASKS};
use crate::measure::{Latency, lifetime};
use crate::models::{chain, service_task};
use crate::testbed::{Cluster, Testbed};

const SLOTS: usize = 4;
/// For CPU-bound jobs: one runs, and one is ready to take the core.
const BURN_SLOTS: usize = 2;
const WARM_UP_INSTANCES: usize = 12;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub case: Case,
    pub strategy: Contender,
    pub instances: usize,
    pub seed: u64,
    pub mean_task_ms: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    #[serde(flatten)]
    pub run: Run,
    pub delay_ms: Latency,
    /// The same without the instances of the slow type, where there is one.
    pub quick_delay_ms: Latency,
    pub jobs: usize,
    /// How many jobs nodes gave back.
    pub pushed_back: u64,
    /// `GET /nodes` at the end.
    nodes: Vec<Value>,
}

impl Run {
    pub async fn execute(self, testbed: &Testbed) -> anyhow::Result<Outcome> {
        let service = Service::start(self.case.speeds()).await?;
        let mut cluster = testbed.cluster().await?;
        self.prepare(&mut cluster, &service).await?;
        let hog = self.burns().then(start_hog).transpose()?;
        let arrivals = self.arrivals();
        self.offer_load(&arrivals, &mut cluster, &service).await?;
        cluster.all_ended().await?;
        drop(hog);

        let (quick, slow) = (cluster.instances_of("work").await?, cluster.instances_of("slow").await?);
        let delays = quick.iter().chain(&slow).map(lifetime).collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(delays.len() == arrivals.len(), "{} of {} instances exist", delays.len(), arrivals.len());
        let (calls, jobs) = (service.calls(), workload::jobs(&arrivals));
        ensure!(self.burns() || calls == jobs, "handlers ran {calls} times for {jobs} jobs");
        let (quick_delay_ms, delay_ms) = (Latency::of(delays[..quick.len()].to_vec())?, Latency::of(delays)?);
        let pushed_back = cluster.client.send(nodes()).await?.items.iter().map(|node| node.pushed_back).sum();
        let nodes = cluster.client.send(nodes().answered_as::<weir_client::Page<Value>>()).await?.items;
        // Other runs keep their schedules on this thread.
        tokio::task::spawn_blocking(|| drop(cluster)).await?;
        Ok(Outcome { run: self, delay_ms, quick_delay_ms, jobs, pushed_back, nodes })
    }

    fn arrivals(&self) -> Vec<Arrival> {
        let slots = if self.burns() { 1 } else { SLOTS };
        let busy_slots = self.case.speeds().iter().sum::<f64>() * slots as f64 * self.case.load();
        workload::generate(self.seed, self.case.shape(self.instances, self.mean_task_ms), busy_slots)
    }

    /// About how many jobs the cluster does in a second.
    pub fn jobs_per_second(&self) -> f64 {
        let speeds = self.case.speeds();
        let mut used = speeds.iter().sum::<f64>() * self.case.load().min(1.0);
        if self.strategy.ignores_load() {
            used = used.min(self.case.slowest() * speeds.len() as f64);
        }
        let arrivals = self.arrivals();
        used * SLOTS as f64 * 1e3 * workload::jobs(&arrivals) as f64 / workload::work_ms(&arrivals)
    }

    pub fn burns(&self) -> bool {
        self.case == Case::F
    }

    async fn prepare(&self, cluster: &mut Cluster, service: &Service) -> anyhow::Result<()> {
        cluster.client.send(set_balancing(&self.strategy.settings())).await?;
        for _ in self.case.speeds() {
            self.spawn_worker(cluster, service)?;
        }
        cluster.wait_for_workers().await?;
        let job_type = if self.burns() { "weir.burn" } else { "work" };
        let task =
            |index| service_task(&format!("task{index}"), job_type, &[("ms", &format!("${{ms{index}}}"))]);
        cluster.deploy(chain("work", &(0..TASKS).map(task).collect::<Vec<_>>())).await?;
        cluster.deploy(chain("slow", &[service_task("task", "work.slow", &[("ms", "${ms0}")])])).await?;

        // This opens connections and prepares statements, and shows nothing of any node's speed.
        cluster.deploy(chain("warm-up", &[service_task("task", "weir.noop", &[])])).await?;
        for _ in 0..WARM_UP_INSTANCES {
            let start = instances::start(&Start::new("warm-up", Variables::new()));
            lifetime(&cluster.client.send(start.wait("5m")).await?)?;
        }
        Ok(())
    }

    fn spawn_worker(&self, cluster: &mut Cluster, service: &Service) -> anyhow::Result<()> {
        let node = cluster.workers.len();
        if self.burns() {
            return on_core(node, || cluster.spawn_worker(&[format!("--slots={BURN_SLOTS}")]));
        }
        cluster.spawn_worker(&[format!("--slots={SLOTS}"), format!("--handler=work*={}", service.url(node))])
    }

    /// Each start is sent at its own time, whether or not earlier ones have been answered.
    async fn offer_load(
        &self,
        arrivals: &[Arrival],
        cluster: &mut Cluster,
        service: &Service,
    ) -> anyhow::Result<()> {
        let (client, origin) = (&cluster.client.clone(), Instant::now());
        let moments = arrivals.chunk_by(|first, second| first.at == second.at).map(|together| async move {
            sleep_until(origin + together[0].at).await;
            anyhow::Ok(client.send(instances::start_batch(together.iter().map(start))).await?)
        });
        let events = async {
            for (index, arrival) in arrivals.iter().enumerate() {
                let Some(event) = self.case.event(index, arrivals.len()) else { continue };
                sleep_until(origin + arrival.at).await;
                match event {
                    Event::SlowDown => service.slow_down_first_node(),
                    Event::Stall => service.stall_first_node(),
                    Event::Join => self.spawn_worker(cluster, service)?,
                    Event::Leave => cluster.workers[0].signal(Signal::TERM),
                }
            }
            Ok(())
        };
        tokio::try_join!(try_join_all(moments), events).map(drop)
    }
}

fn start(arrival: &Arrival) -> Start {
    let times = arrival.task_ms.iter().enumerate().map(|(index, &ms)| (format!("ms{index}"), ms.into()));
    Start::new(if arrival.is_slow { "slow" } else { "work" }, times.collect())
}

fn start_hog() -> anyhow::Result<Process> {
    on_core(0, || {
        Ok(Process::spawn("the hog", Command::new("/bin/sh").args(["-c", "while :; do :; done"]), None)?)
    })
}
