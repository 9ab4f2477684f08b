//! Series that are read from the database when Prometheus asks. Scrapes need no token, so however
//! many come, and however soon they hang up, the database gets one reading at a time with rests between.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use weir_store::StoreError;

const SHORTEST_REST: Duration = Duration::from_secs(1);
/// A costly reading is kept for this many times its cost, up to the longest rest.
const REST_PER_COST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(60);
/// Well within Prometheus's default timeout of 10 seconds.
const PATIENCE: Duration = Duration::from_secs(3);

struct Kept {
    text: String,
    until: Instant,
}

#[derive(Default)]
pub struct Reading(Arc<Mutex<Option<Kept>>>);

impl Reading {
    /// Empty while the database is out of reach: a zero would have an autoscaler stop workers.
    pub async fn get(
        &self,
        read: impl Future<Output = Result<String, StoreError>> + Send + 'static,
    ) -> String {
        let getting = async {
            let mut kept = self.0.clone().lock_owned().await;
            if let Some(kept) = kept.as_ref().filter(|kept| Instant::now() < kept.until) {
                return Ok(kept.text.clone());
            }
            tokio::spawn(async move {
                let began = Instant::now();
                let (text, rest) = match tokio::time::timeout(LONGEST_REST, read).await {
                    Ok(Ok(text)) => {
                        (text, (began.elapsed() * REST_PER_COST).clamp(SHORTEST_REST, LONGEST_REST))
                    }
                    _ => (String::new(), SHORTEST_REST),
                };
                kept.insert(Kept { text, until: Instant::now() + rest }).text.clone()
            })
            .await
        };
        tokio::time::timeout(PATIENCE, getting).await.ok().and_then(Result::ok).unwrap_or_default()
    }
}
