//! The soak's work: instances of ten no-op jobs, some of them with timers and a call.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use weir_tests::models::{chain, pause, service_task};
use weir_tests::{Api, id};

pub const JOBS: usize = 10;
/// One instance in so many has its jobs in a called instance, behind a timer.
const CALLING: usize = 20;
const LARGEST_BATCH: usize = 500;
const BATCHES_IN_FLIGHT: usize = 4;
const TICK: Duration = Duration::from_millis(50);

pub async fn deploy(api: &Api) {
    let tasks: Vec<_> =
        (0..JOBS).map(|index| service_task(&format!("task{index}"), "weir.noop", &[])).collect();
    api.deploy(&chain("chain", &tasks)).await;
    let pause = pause("pause", "PT0.1S");
    api.deploy(&chain("caller", &[&pause, r#"<callActivity id="call" calledElement="chain"/>"#])).await;
}

/// Returns the id of the last one.
async fn start(api: &Api, first: usize, count: usize) -> String {
    let item =
        |number: usize| json!({ "key": if number.is_multiple_of(CALLING) { "caller" } else { "chain" } });
    let items: Value = (first..first + count).map(item).collect();
    id(&api.post("/instances/batch", json!({ "items": items })).await["items"][count - 1])
}

/// Keeps the cluster saturated for a time, and returns its activities per second.
pub async fn peak_rate(api: &Api, time: Duration) -> f64 {
    let began = Instant::now();
    let client = async |_| {
        let mut started = 0;
        while began.elapsed() < time {
            api.get(&format!("/instances/{}?wait=5m", start(api, 0, LARGEST_BATCH).await)).await;
            started += LARGEST_BATCH;
        }
        started
    };
    let started: usize = join_all((0..BATCHES_IN_FLIGHT).map(client)).await.into_iter().sum();
    api.all_ended().await;
    (started * JOBS) as f64 / began.elapsed().as_secs_f64()
}

/// Starts instances by the clock, whether or not earlier ones have ended. Returns how many.
pub async fn steady(api: &Api, activities_per_second: f64, began: Instant, time: Duration) -> usize {
    let (mut started, mut ticks) = (0, tokio::time::interval(TICK));
    while began.elapsed() < time {
        ticks.tick().await;
        let due = (began.elapsed().as_secs_f64() * activities_per_second) as usize / JOBS;
        let batches = (started..due).step_by(LARGEST_BATCH).take(BATCHES_IN_FLIGHT);
        let batches: Vec<_> = batches.map(|first| (first, LARGEST_BATCH.min(due - first))).collect();
        join_all(batches.iter().map(|&(first, count)| start(api, first, count))).await;
        started += batches.iter().map(|(_, count)| count).sum::<usize>();
    }
    started
}

/// By all nodes since they started.
pub async fn completed(api: &Api) -> u64 {
    api.list("/nodes").await.iter().map(|node| node["completed"].as_u64().unwrap()).sum()
}
