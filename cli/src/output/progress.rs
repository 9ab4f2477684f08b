//! Signs of life during long work. They go to standard error, and only if that is a terminal.

use std::pin::pin;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub const SERVERS: &str = "Waiting for Postgres and RabbitMQ";
/// Quicker work shows nothing, so that the usual command doesn't flicker.
const QUIET: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(120);

/// Shows a spinner and the time so far until `work` is done.
pub async fn spin<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Ok(done) = tokio::time::timeout(QUIET, &mut work).await {
        return done;
    }
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(doing.to_owned());
    let spinner = spinner.with_elapsed(QUIET).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(TICK);
    work.await
}
