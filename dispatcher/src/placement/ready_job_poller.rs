//! Looks for ready jobs of which no notification has come.

use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use weir_protocol::QueueCursors;
use weir_store::Store;
use weir_store::watermark::pause_after_scan;

/// The delay that a lost notification can cause.
const EVERY: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Behind a long transaction a poll passes every job that has run since, and can take seconds. So it runs
/// beside placement, which never waits for it.
pub(super) async fn run(store: Store, found: mpsc::Sender<QueueCursors>) {
    loop {
        let (began, mut pause) = (Instant::now(), EVERY);
        // The placer logs an outage.
        if let Ok(queues) = store.ready_queues().await {
            pause = pause_after_scan(began.elapsed()).clamp(EVERY, LONGEST_PAUSE);
            let _ = found.send(queues).await;
        }
        tokio::time::sleep(pause).await;
    }
}
