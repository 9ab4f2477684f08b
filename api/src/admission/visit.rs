//! The request that the present task serves: its turn and its deadline.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use weir_runtime::QuotaPermit;

struct Visit {
    turn: Cell<Option<QuotaPermit>>,
    deadline: Cell<Instant>,
}

tokio::task_local! {
    static VISIT: Visit;
}

/// Gives the work up, with `None`, once its time is over.
pub async fn serve_in_time<T>(
    turn: QuotaPermit,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    let visit = Visit { turn: Some(turn).into(), deadline: (Instant::now() + limit).into() };
    let deadline = || VISIT.with(|visit| visit.deadline.get());
    let watched = async {
        let mut work = pin!(work);
        while Instant::now() < deadline() {
            if let Ok(done) = timeout_at(deadline(), &mut work).await {
                return Some(done);
            }
        }
        None
    };
    VISIT.scope(visit, watched).await
}

/// A long poll says so before it waits. It gets that much more time, and its turn goes to the next request.
pub fn will_wait(duration: Duration) {
    let _ = VISIT.try_with(|visit| {
        visit.turn.set(None);
        visit.deadline.update(|deadline| deadline + duration);
    });
}
