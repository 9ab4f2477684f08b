//! Holding an answer back until a command has reached the other instances that it affects, so that
//! the caller's next request finds them changed.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use weir_store::StoreError;

/// Past this the effects go on without the caller.
const PATIENCE: Duration = Duration::from_secs(5);

/// Whether `has_settled` came true in time. The command is committed, so an error is no failure.
pub async fn settle<F: Future<Output = Result<bool, StoreError>>>(has_settled: impl Fn() -> F) -> bool {
    let began = Instant::now();
    loop {
        match has_settled().await {
            Ok(false) if began.elapsed() < PATIENCE => sleep(began.elapsed() / 4).await,
            outcome => return outcome.unwrap_or(false),
        }
    }
}
