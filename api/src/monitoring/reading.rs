//! Series that are read from the database when Prometheus asks. Scrapes need no token, so however
//! many come, and however soon they hang up, the database gets one reading at a time with rests between.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};
use weir_store::StoreError;

const SHORTEST_REST: Duration = Duration::from_secs(1);
/// A costly reading is kept for this many times its cost, up to its longest rest.
const REST_PER_COST: u32 = 20;
const LONGEST_READ: Duration = Duration::from_secs(60);
/// Well within Prometheus's default timeout of 10 seconds.
const PATIENCE: Duration = Duration::from_secs(3);

struct Kept {
    text: String,
    since: Instant,
    rest: Duration,
}

#[derive(Default)]
pub struct Reading<const LONGEST_REST_SECONDS: u64> {
    turn: Arc<Mutex<()>>,
    kept: watch::Sender<Option<Kept>>,
}

impl<const LONGEST_REST_SECONDS: u64> Reading<LONGEST_REST_SECONDS> {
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
        let (kept, longest_rest) = (self.kept.clone(), Duration::from_secs(LONGEST_REST_SECONDS));
        let reading = tokio::spawn(async move {
            let began = Instant::now();
            let (text, rest) = match timeout(LONGEST_READ, read).await {
                Ok(Ok(text)) => (text, (began.elapsed() * REST_PER_COST).clamp(SHORTEST_REST, longest_rest)),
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

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_scrape_that_hangs_up_leaves_its_reading_to_the_next() {
        let (reading, (finish, finished)) = (Reading::<1>::default(), tokio::sync::oneshot::channel());
        assert_eq!(reading.get(finished.map(|text| Ok(text.unwrap()))).now_or_never(), None);
        finish.send("first".to_owned()).unwrap();
        assert_eq!(reading.get(pending()).await, "first");
    }

    #[tokio::test]
    async fn a_failed_reading_takes_the_last_one_away() {
        let reading = Reading::<1>::default();
        assert_eq!(reading.get(ready(Ok("first".into()))).await, "first");
        tokio::time::sleep(SHORTEST_REST).await;
        assert_eq!(reading.get(ready(Err(StoreError::Unavailable("down".into())))).await, "");
    }
}
