//! Periodic cleaning of the database.

use std::time::Duration;

use tokio::time::{MissedTickBehavior, interval};
use weir_store::Store;

const VACUUM_EVERY: Duration = Duration::from_secs(2);
/// Behind a long transaction a vacuum removes nothing and takes ever longer, so it rests for this
/// many times as long as it took.
const VACUUM_REST: u32 = 20;
const LONGEST_VACUUM_REST: Duration = Duration::from_secs(60);
const EXPIRE_EVERY: Duration = Duration::from_secs(5);

pub async fn run(store: Store) {
    let (mut vacuum, mut expiry) = (interval(VACUUM_EVERY), interval(EXPIRE_EVERY));
    vacuum.set_missed_tick_behavior(MissedTickBehavior::Delay);
    expiry.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let result = tokio::select! {
            began = vacuum.tick() => {
                let vacuumed = store.vacuum_queues().await;
                vacuum.reset_after((began.elapsed() * VACUUM_REST).clamp(VACUUM_EVERY, LONGEST_VACUUM_REST));
                vacuumed.map(|tables| tracing::debug!(tables, "vacuumed"))
            }
            _ = expiry.tick() => store.expire().await.map(|rows| tracing::debug!(?rows, "expired")),
        };
        // An outage is reported by those who wait for its end.
        if let Some(error) = result.err().filter(|error| !error.is_unavailable()) {
            tracing::warn!(%error, "upkeep failed");
        }
    }
}
