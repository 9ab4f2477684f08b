//! A database query that runs when Prometheus asks. Scrapes need no token, so however many come, and
//! however soon they hang up, the query runs only once at a time and its result is reused for a while.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};
use weir_store::StoreError;

const SHORTEST_LIFE: Duration = Duration::from_secs(1);
/// A result is reused for this many times as long as its query took, up to its longest life.
const LIFE_PER_COST: u32 = 20;
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
/// Well within Prometheus's default timeout of 10 seconds.
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(3);

struct Cached<T> {
    /// `None` if the query failed.
    value: Option<T>,
    since: Instant,
    life: Duration,
}

pub struct CachedQuery<T, const LONGEST_LIFE_SECONDS: u64> {
    running: Arc<Mutex<()>>,
    cached: watch::Sender<Option<Cached<T>>>,
}

impl<T, const LONGEST_LIFE_SECONDS: u64> Default for CachedQuery<T, LONGEST_LIFE_SECONDS> {
    fn default() -> Self {
        Self { running: Arc::default(), cached: watch::Sender::default() }
    }
}

impl<T: Clone + Send + Sync + 'static, const LONGEST_LIFE_SECONDS: u64> CachedQuery<T, LONGEST_LIFE_SECONDS> {
    /// `None` while the database is out of reach: a zero would have an autoscaler stop workers.
    pub async fn get(
        &self,
        query: impl Future<Output = Result<T, StoreError>> + Send + 'static,
    ) -> Option<T> {
        let _ = timeout(SCRAPE_TIMEOUT, self.refresh(query)).await;
        // While a slow query runs, the last result stands in for it. A gap would make alerts start over.
        self.no_older_than(3).flatten()
    }

    async fn refresh(&self, query: impl Future<Output = Result<T, StoreError>> + Send + 'static) {
        let running = self.running.clone().lock_owned().await;
        if self.no_older_than(1).is_some() {
            return;
        }
        let (cached, longest) = (self.cached.clone(), Duration::from_secs(LONGEST_LIFE_SECONDS));
        let task = tokio::spawn(async move {
            let began = Instant::now();
            let (value, life) = match timeout(QUERY_TIMEOUT, query).await {
                Ok(Ok(value)) => {
                    (Some(value), (began.elapsed() * LIFE_PER_COST).clamp(SHORTEST_LIFE, longest))
                }
                _ => (None, SHORTEST_LIFE),
            };
            cached.send_replace(Some(Cached { value, since: Instant::now(), life }));
            drop(running);
        });
        let _ = task.await;
    }

    fn no_older_than(&self, lives: u32) -> Option<Option<T>> {
        let cached = self.cached.borrow();
        cached.as_ref().filter(|it| it.since.elapsed() < it.life * lives).map(|it| it.value.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_scrape_that_hangs_up_leaves_its_query_to_the_next() {
        let (query, (finish, finished)) =
            (CachedQuery::<&str, 1>::default(), tokio::sync::oneshot::channel());
        assert_eq!(query.get(finished.map(|text| Ok(text.unwrap()))).now_or_never(), None);
        finish.send("first").unwrap();
        assert_eq!(query.get(pending()).await, Some("first"));
    }

    #[tokio::test]
    async fn a_failed_query_takes_the_last_one_away() {
        let query = CachedQuery::<&str, 1>::default();
        assert_eq!(query.get(ready(Ok("first"))).await, Some("first"));
        tokio::time::sleep(SHORTEST_LIFE).await;
        assert_eq!(query.get(ready(Err(StoreError::Unavailable("down".into())))).await, None);
    }
}
