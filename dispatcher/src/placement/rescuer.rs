//! Finds nodes that have gone silent, and frees the jobs of those that have ended.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_runtime::NotificationHub;
use weir_store::nodes::NODE_TIMEOUT;
use weir_store::{Result, Store};

use super::Placement;
use crate::upkeep::or_warn;

const EVERY: Duration = Duration::from_millis(500);
const FROZEN_EVERY: Duration = Duration::from_secs(2);
/// A round that comes this late may have waited for the database, and heartbeats with it.
const LATE: Duration = Duration::from_secs(3);

pub(super) async fn run(placement: Arc<Placement>, hub: NotificationHub) {
    let mut observation = Observation { since: Instant::now(), last: Instant::now() };
    loop {
        let result = run_once(&placement, &hub, &mut observation).await;
        if result.is_err() {
            observation.since = Instant::now();
        }
        or_warn(result);
        tokio::time::sleep(EVERY).await;
    }
}

/// A loop of its own, because the rescue itself may be waiting for a frozen process's lock.
pub(super) async fn end_frozen_sessions(store: Store) {
    loop {
        tokio::time::sleep(FROZEN_EVERY).await;
        if let sessions @ 1.. = or_warn(store.end_frozen_sessions().await) {
            tracing::warn!(sessions, "ended the database sessions of a frozen process");
        }
    }
}

/// A time in which the database has answered without a break.
struct Observation {
    since: Instant,
    last: Instant,
}

async fn run_once(placement: &Placement, hub: &NotificationHub, observation: &mut Observation) -> Result<()> {
    if let Some(released) = placement.store.vacate_ended_nodes().await? {
        metrics::counter!("weir_jobs_rescued_total").increment(released.jobs as u64);
        placement.announce_change();
        hub.announce(released.notification);
    }
    let silent = placement.store.silent_nodes().await?;
    if std::mem::replace(&mut observation.last, Instant::now()).elapsed() > LATE {
        observation.since = observation.last;
    }
    // After a failover, heartbeats may have gone to the old primary without any statement failing.
    let watched = observation.since.elapsed().min(placement.store.time_on_primary());
    if !silent.is_empty() && watched > NODE_TIMEOUT {
        for node in placement.store.lose_nodes(&silent).await? {
            tracing::warn!(node, "a node is lost; its jobs move to the others");
        }
    }
    Ok(())
}
