//! The ways to start instances. Each returns once all of them have ended.

use std::ops::Range;
use std::time::Duration;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};
use weir_client::InstanceId;
use weir_client::instances::{self, Start};

use crate::measure::{lifetime, progress_bar};
use crate::testbed::Cluster;

/// Enough to keep the cluster busy while some batches are being started or finishing.
const BATCHES_IN_FLIGHT: usize = 4;
const PACED_BATCH_SIZE: usize = 10;

pub async fn in_batches(cluster: &Cluster, key: &str, count: usize, size: usize) -> anyhow::Result<()> {
    let bar = &progress_bar("batches", count.div_ceil(size));
    let run_batch = |numbers| async move {
        let last = start_batch(cluster, key, numbers).await?;
        anyhow::Ok(cluster.client.send(instances::get(&last).wait("5m")).await.map(|_| bar.inc(1))?)
    };
    let batches = stream::iter(batches(count, size)).map(run_batch);
    batches.buffer_unordered(BATCHES_IN_FLIGHT).try_collect::<()>().await?;
    cluster.all_ended().await
}

/// Returns the milliseconds that each client waited.
pub async fn singly(cluster: &Cluster, key: &str, count: usize, clients: usize) -> anyhow::Result<Vec<f64>> {
    let bar = &progress_bar("instances", count);
    let run = |number| async move {
        let sent = Instant::now();
        lifetime(&cluster.client.send(instances::start(&start(key, number)).wait("5m")).await?)?;
        let waited = sent.elapsed();
        bar.inc(1);
        Ok(waited.as_secs_f64() * 1e3)
    };
    stream::iter(0..count).map(run).buffer_unordered(clients).try_collect().await
}

/// Sends each batch on time, whether or not earlier ones have been answered. Returns, in the order of
/// the instances' numbers, the milliseconds from that time to the answer.
pub async fn paced(cluster: &Cluster, key: &str, count: usize, per_second: f64) -> anyhow::Result<Vec<f64>> {
    let began = Instant::now();
    let due = |numbers: &Range<usize>| began + Duration::from_secs_f64(numbers.start as f64 / per_second);
    let on_time = |numbers| async move { (sleep_until(due(&numbers)).await, numbers).1 };
    let send = |numbers: Range<usize>| async move {
        start_batch(cluster, key, numbers.clone()).await?;
        anyhow::Ok(vec![due(&numbers).elapsed().as_secs_f64() * 1e3; numbers.len()])
    };
    let batches = stream::iter(batches(count, PACED_BATCH_SIZE)).then(on_time).map(send);
    let delays = batches.buffered(count).try_concat().await?;
    cluster.all_ended().await.map(|()| delays)
}

fn batches(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(size).map(move |first| first..count.min(first + size))
}

/// Returns the id of the last instance.
async fn start_batch(cluster: &Cluster, key: &str, numbers: Range<usize>) -> anyhow::Result<InstanceId> {
    let last = numbers.len() - 1;
    let started =
        cluster.client.send(instances::start_batch(numbers.map(|number| start(key, number)))).await?;
    Ok(started.items.into_iter().nth(last).context("a batch came back short")?.id)
}

fn start(key: &str, number: usize) -> Start<Value> {
    Start::new(key, json!({ "number": number }))
}
