//! Looks for ready jobs of which no news has come.

use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use weir_store::{Queue, Store};

/// The delay that lost news can cause.
const EVERY: Duration = Duration::from_millis(500);
/// Behind a long transaction a survey passes every job that has run since, and can take seconds.
/// So placement doesn't wait for it, and it rests for this many times as long as it took.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(15);

/// Each queue that has ready jobs, with its lowest rank.
pub(super) type Survey = Vec<(Queue, i64)>;

pub(super) async fn run(store: Store, surveys: mpsc::Sender<Survey>) {
    loop {
        let began = Instant::now();
        let rest = match store.ready_queues().await {
            Ok(survey) => {
                let took = began.elapsed();
                let _ = surveys.send(survey).await;
                took * REST
            }
            // The placer reports it.
            Err(_) => EVERY,
        };
        tokio::time::sleep(rest.clamp(EVERY, LONGEST_REST)).await;
    }
}
