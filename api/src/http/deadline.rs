//! The time by which a request must be answered.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use weir_runtime::QuotaPermit;

/// Admission puts it among the request's extensions, where a long poll finds it. It also holds the
/// permit of the request's cost class.
#[derive(Clone)]
pub struct Deadline(Arc<Mutex<(Instant, Option<QuotaPermit>)>>);

impl Deadline {
    pub(super) fn new(limit: Duration, permit: QuotaPermit) -> Self {
        Self(Arc::new(Mutex::new((Instant::now() + limit, Some(permit)))))
    }

    /// A long poll calls this before it waits. It gets that much more time, and its permit goes to
    /// the next request.
    pub fn extend_for_wait(&self, wait: Duration) {
        let mut state = self.state();
        *state = (state.0 + wait, None);
    }

    /// Gives the work up, with `None`, once the deadline has passed.
    pub(super) async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let (mut work, time) = (pin!(work), || self.state().0);
        while Instant::now() < time() {
            if let Ok(done) = timeout_at(time(), &mut work).await {
                return Some(done);
            }
        }
        None
    }

    fn state(&self) -> MutexGuard<'_, (Instant, Option<QuotaPermit>)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
