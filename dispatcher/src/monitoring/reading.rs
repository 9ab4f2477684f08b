//! Series that are read from the database when Prometheus asks. Scrapes need no token, so however
//! many come, and however soon they hang up, the database gets one reading at a time with rests between.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};
use weir_store::StoreError;

const SHORTEST_REST: Duration = Duration::from_secs(1);
/// A costly reading is kept for this many times its cost, up to the longest rest.
const REST_PER_COST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(60);
/// Well within Prometheus's default timeout of 10 seconds.
const PATIENCE: Duration = Duration::from_secs(3);

struct Kept {
    text: String,
    since: Instant,
    rest: Duration,
}

#[derive(Default)]
pub struct Reading {
    turn: Arc<Mutex<()>>,
    kept: watch::Sender<Option<Kept>>,
}

impl Reading {
    /// Empty while the database is out of reach: a zero would have an autoscaler stop workers.
    pub async fn get(
        &self,
        read: impl Future<Output = Result<String, StoreError>> + Send + 'static,
    ) -> String {
        let _ = timeout(PATIENCE, self.refresh(read)).await;
        // A reading that is always slow stands in until the next is done, or alerts would start over.
        self.no_older_than(3).unwrap_or_default()
    }

    async fn refresh(&self, read: impl Future<Output = Result<String, StoreError>> + Send + 'static) {
        let turn = self.turn.clone().lock_owned().await;
        if self.no_older_than(1).is_some() {
            return;
        }
        let kept = self.kept.clone();
        let reading = tokio::spawn(async move {
            let began = Instant::now();
            let (text, rest) = match timeout(LONGEST_REST, read).await {
                Ok(Ok(text)) => (text, (began.elapsed() * REST_PER_COST).clamp(SHORTEST_REST, LONGEST_REST)),
                _ => (String::new(), SHORTEST_REST),
            };
            kept.send_replace(Some(Kept { text, since: Instant::now(), rest }));
            drop(turn);
        });
        let _ = reading.await;
    }

    fn no_older_than(&self, rests: u32) -> Option<String> {
        let kept = self.kept.borrow();
        kept.as_ref().filter(|kept| kept.since.elapsed() < kept.rest * rests).map(|kept| kept.text.clone())
    }
}
