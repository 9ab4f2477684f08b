//! The handlers that every node has.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio_util::sync::CancellationToken;
use weir_engine::{Reads, SCRIPT_JOB_TYPE};

use super::script;
use crate::handler_api::{Failure, Handler, Job, completed};

const LONGEST_MS: f64 = 7.0 * 24.0 * 3600.0 * 1000.0;

pub(super) fn all() -> [(&'static str, Handler); 4] {
    [
        ("weir.noop", Handler::NOOP),
        ("weir.sleep", timed(tokio::time::sleep)),
        ("weir.burn", timed(burn)),
        (SCRIPT_JOB_TYPE, script::in_process()),
    ]
}

/// A handler that spends the time in the job's `ms`.
fn timed<F: Future<Output = ()> + Send + 'static>(spend: fn(Duration) -> F) -> Handler {
    let call = move |job| async move {
        spend(duration(&job)?).await;
        Ok(completed())
    };
    Handler::fallible(call).reading(Reads::InputsAnd("ms"))
}

fn duration(job: &Job) -> Result<Duration, Failure> {
    let given = job.input.variables.get("ms").map(|value| value.as_str());
    // A constant in a model is text.
    match given.and_then(|text| text.trim_matches('"').trim().parse::<f64>().ok()) {
        Some(ms) if (0.0..=LONGEST_MS).contains(&ms) => Ok(Duration::from_secs_f64(ms.abs() / 1000.0)),
        _ => Err(Failure::incident(format_args!(
            "{} expects the input `ms`, a number of milliseconds up to a week; found {:.40}",
            job.job_type,
            given.unwrap_or("none")
        ))),
    }
}

/// Counts the thread's own processor time, so that a busy core makes the job take longer.
async fn burn(duration: Duration) {
    let abandoned = CancellationToken::new();
    let _guard = abandoned.clone().drop_guard();
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let burning = tokio::task::spawn_blocking(move || {
        let end = used() + duration;
        while used() < end && !abandoned.is_cancelled() {
            std::hint::black_box((0..2000u64).fold(0, |sum, n| std::hint::black_box(sum ^ n)));
        }
    });
    let _ = burning.await;
}
