//! The cluster's recent load, kept in memory so that a chart is full from its first moment.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use weir_store::Store;

use crate::placement::{NodeStatus, Placement};

const EVERY: Duration = Duration::from_secs(2);
/// A quarter of an hour.
const KEPT: usize = 450;
const MOST_NODES: usize = 200;
/// Counting must stay cheap just when the cluster is overloaded.
const MOST_BACKLOG: i64 = 100_000;

#[derive(Clone)]
pub struct Sample {
    pub time: Timestamp,
    pub jobs_per_second: f64,
    pub backlog: i64,
    pub loads: BTreeMap<String, f64>,
}

#[derive(Clone, Default)]
pub struct LoadLog(Arc<Mutex<VecDeque<Sample>>>);

impl LoadLog {
    pub fn after(&self, time: Option<Timestamp>) -> Vec<Sample> {
        self.samples().iter().filter(|sample| Some(sample.time) > time).cloned().collect()
    }

    pub async fn run(self, placement: Arc<Placement>, store: Store) {
        let mut before: Option<Totals> = None;
        loop {
            tokio::time::sleep(EVERY).await;
            // An outage leaves a gap, and is reported by those who wait for its end.
            let Ok((nodes, backlog)) = tokio::try_join!(placement.nodes(), store.count_backlog(MOST_BACKLOG))
            else {
                continue;
            };
            let now = Totals::of(&nodes);
            let jobs_per_second = before.as_ref().map(|before| now.rate_since(before));
            before = Some(now);
            let Some(jobs_per_second) = jobs_per_second else { continue };
            let running = nodes.into_iter().filter(|node| !node.row.state.has_ended());
            let loads = running.take(MOST_NODES).map(|node| (node.row.name, node.report.load)).collect();
            // As exact as the API shows it, so that a client can ask for what came after.
            let time = Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default();
            let mut samples = self.samples();
            if samples.len() == KEPT {
                samples.pop_front();
            }
            samples.push_back(Sample { time, jobs_per_second, backlog, loads });
        }
    }

    fn samples(&self) -> MutexGuard<'_, VecDeque<Sample>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How many jobs each run of a node has completed.
struct Totals {
    at: Instant,
    completed: HashMap<i64, u64>,
}

impl Totals {
    fn of(nodes: &[NodeStatus]) -> Self {
        let completed = nodes.iter().map(|node| (node.row.id.0, node.report.totals.completed));
        Self { at: Instant::now(), completed: completed.collect() }
    }

    fn rate_since(&self, before: &Self) -> f64 {
        let gain =
            |(node, total): (&i64, &u64)| total.saturating_sub(*before.completed.get(node).unwrap_or(&0));
        self.completed.iter().map(gain).sum::<u64>() as f64 / (self.at - before.at).as_secs_f64()
    }
}
