//! Runs the store's relay, and tells it when timers, effects on other instances and held messages are due.

use std::time::{Duration, Instant};

use weir_runtime::NotificationHub;
use weir_store::{Relay, Store, Tenant};

/// Errors that follow each other more closely than this are one outage, which is logged once.
const SAME_OUTAGE: Duration = Duration::from_secs(15);

pub async fn run(store: Store, hub: NotificationHub) {
    let mut relay = Relay::start(&store);
    let mut failed_at: Option<Instant> = None;
    loop {
        tokio::select! {
            work = hub.relay_work() => work.into_iter().for_each(|(tenant, at)| relay.wake(Tenant(tenant), at)),
            progress = relay.next() => {
                hub.announce(progress.news);
                if let Some(error) = progress.error
                    && failed_at.replace(Instant::now()).is_none_or(|last| last.elapsed() > SAME_OUTAGE)
                {
                    tracing::warn!(%error, "timers and messages wait for the database");
                }
            }
        }
    }
}
