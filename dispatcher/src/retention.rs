//! Keeps the database from growing for ever: deletes what has expired, and rebuilds worn indexes.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use weir_store::{Retention, Store, StoreError};

const SWEEP_EVERY: Duration = Duration::from_secs(2);
const REBUILD_EVERY: Duration = Duration::from_secs(30);
/// Every pass looks again at expired instances that running ones still need. This holds that to a
/// twentieth of the time.
const REST_PER_FRUITLESS_WORK: u32 = 20;

pub async fn delete_expired(store: Store, retention: Retention) {
    while retention != Retention::default() {
        let fruitless = pass(&store, retention).await.inspect_err(warn).unwrap_or_default();
        sleep(SWEEP_EVERY.max(fruitless * REST_PER_FRUITLESS_WORK)).await;
    }
}

/// Returns the time spent on pages of which nothing could go.
async fn pass(store: &Store, retention: Retention) -> Result<Duration, StoreError> {
    let mut fruitless = Duration::ZERO;
    for mut sweep in store.sweeps(retention).await? {
        let mut began = Instant::now();
        while let Some(instances) = store.sweep(&mut sweep).await? {
            let took = std::mem::replace(&mut began, Instant::now()).elapsed();
            match instances {
                0 => fruitless += took,
                _ => tracing::debug!(instances, "deleted expired instances"),
            }
        }
    }
    Ok(fruitless)
}

pub async fn rebuild_indexes(store: Store) {
    loop {
        for index in store.rebuild_worn_indexes().await.inspect_err(warn).unwrap_or_default() {
            tracing::info!(index, "rebuilt an index");
        }
        sleep(REBUILD_EVERY).await;
    }
}

/// An outage is reported by those who wait for its end.
fn warn(error: &StoreError) {
    if !error.is_unavailable() {
        tracing::warn!(%error, "retention failed");
    }
}
