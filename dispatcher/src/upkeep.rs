//! Keeps the database from growing for ever: vacuums queues, deletes what has expired, and rebuilds worn indexes.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use weir_store::upkeep::Retention;
use weir_store::watermark::pause_after_scan;
use weir_store::{Result, Store};

const VACUUM_EVERY: Duration = Duration::from_secs(2);
const LONGEST_VACUUM_PAUSE: Duration = Duration::from_secs(60);
const EXPIRE_EVERY: Duration = Duration::from_secs(5);
const SWEEP_EVERY: Duration = Duration::from_secs(2);
const REBUILD_EVERY: Duration = Duration::from_secs(30);

pub async fn clean(store: Store) {
    let vacuuming = async {
        loop {
            let began = Instant::now();
            let tables = or_warn(store.vacuum_queues().await);
            tracing::debug!(tables, "vacuumed");
            // Behind a long transaction a vacuum removes nothing, and takes ever longer.
            sleep(pause_after_scan(began.elapsed()).clamp(VACUUM_EVERY, LONGEST_VACUUM_PAUSE)).await;
        }
    };
    let expiring = async {
        loop {
            let rows = or_warn(store.expire().await);
            tracing::debug!(?rows, "expired");
            sleep(EXPIRE_EVERY).await;
        }
    };
    tokio::join!(vacuuming, expiring);
}

pub async fn delete_expired(store: Store, retention: Retention) {
    while retention != Retention::default() {
        // Every pass looks again at the expired instances that running ones still need.
        let wasted = or_warn(sweep_all(&store, retention).await);
        sleep(SWEEP_EVERY.max(pause_after_scan(wasted))).await;
    }
}

/// Returns the time spent on pages of which nothing could be deleted.
async fn sweep_all(store: &Store, retention: Retention) -> Result<Duration> {
    let mut wasted = Duration::ZERO;
    for mut sweep in store.sweeps(retention).await? {
        let mut began = Instant::now();
        while let Some(instances) = store.sweep(&mut sweep).await? {
            let took = std::mem::replace(&mut began, Instant::now()).elapsed();
            match instances {
                0 => wasted += took,
                _ => tracing::debug!(instances, "deleted expired instances"),
            }
        }
    }
    Ok(wasted)
}

pub async fn rebuild_indexes(store: Store) {
    loop {
        for index in or_warn(store.rebuild_worn_indexes().await) {
            tracing::info!(index, "rebuilt an index");
        }
        sleep(REBUILD_EVERY).await;
    }
}

/// An outage is logged by those who wait for its end.
pub fn or_warn<T: Default>(result: Result<T>) -> T {
    if let Err(error) = &result
        && !error.is_unavailable()
    {
        tracing::warn!(%error, "upkeep failed");
    }
    result.unwrap_or_default()
}
