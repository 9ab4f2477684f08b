//! A connection's buffers never shrink, so once large data has stopped passing, the pools start afresh.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use diesel_async::AsyncPgConnection;
use diesel_async::pooled_connection::deadpool::Pool;

/// More than this in one statement leaves its connection with buffers that are worth giving back.
const BULK_BYTES: usize = 512 << 10;
/// Connecting anew would be wasted while bulk keeps coming.
const QUIET_TIME: Duration = Duration::from_secs(4);
/// A sweep misses the connections that are in use at that moment.
const SWEEPS: usize = 4;
const LOOK_EVERY: Duration = Duration::from_millis(700);

pub(crate) struct Renewal {
    pools: [Pool<AsyncPgConnection>; 2],
    /// Present while a renewal is waiting for large transfers to stop.
    last_bulk: Mutex<Option<Instant>>,
}

impl Renewal {
    pub(crate) fn of(pools: [Pool<AsyncPgConnection>; 2]) -> Arc<Self> {
        Arc::new(Self { pools, last_bulk: Mutex::default() })
    }

    pub(crate) fn note_transfer(self: &Arc<Self>, bytes: usize) {
        if bytes > BULK_BYTES && self.last_bulk().replace(Instant::now()).is_none() {
            tokio::spawn(self.clone().renew_when_quiet());
        }
    }

    async fn renew_when_quiet(self: Arc<Self>) {
        let last_bulk = loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if let Some(at) = self.last_bulk().take_if(|at| at.elapsed() > QUIET_TIME) {
                break at;
            }
        };
        for _ in 0..SWEEPS {
            self.pools.iter().for_each(|pool| drop(pool.retain(|_, metrics| metrics.created > last_bulk)));
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    fn last_bulk(&self) -> MutexGuard<'_, Option<Instant>> {
        self.last_bulk.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
