//! Signs of life during long work. They go to standard error, and only if that is a terminal.

use std::pin::pin;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Quicker work shows nothing, so that the usual command doesn't flicker.
const QUIET: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(120);

/// Shows a spinner and the time so far until `work` is done.
pub async fn spin<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Ok(done) = tokio::time::timeout(QUIET, &mut work).await {
        return done;
    }
    let spinner =
        styled(ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})", doing).with_elapsed(QUIET);
    spinner.enable_steady_tick(TICK);
    work.await
}

/// A bar that is gone once it is dropped.
pub fn bar(doing: &str, steps: usize) -> ProgressBar {
    styled(ProgressBar::new(steps as u64), "{msg} {wide_bar} {pos}/{len}, {eta} left", doing)
}

fn styled(bar: ProgressBar, template: &'static str, doing: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_message(doing.to_owned()).with_finish(ProgressFinish::AndClear)
}
