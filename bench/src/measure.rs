//! The figures that all benchmarks report, and their progress bar.

use anyhow::{Context, ensure};
use hdrhistogram::Histogram;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Value;

/// A summary of lengths of time, in milliseconds.
#[derive(Clone, Copy, Serialize)]
pub struct Latency {
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

impl Latency {
    pub fn of(milliseconds: impl IntoIterator<Item = f64>) -> anyhow::Result<Self> {
        let mut microseconds = Histogram::<u64>::new(4)?;
        for time in milliseconds {
            microseconds.record((time * 1e3) as u64)?;
        }
        let at = |quantile| microseconds.value_at_quantile(quantile) as f64 / 1e3;
        Ok(Self { mean: microseconds.mean() / 1e3, p50: at(0.5), p90: at(0.9), p99: at(0.99), max: at(1.0) })
    }
}

/// The milliseconds from an instance's start to its end. Fails unless it has completed.
pub fn lifetime(instance: &Value) -> anyhow::Result<f64> {
    ensure!(instance["state"] == "completed", "an instance did not complete: {instance}");
    let time = |field| -> anyhow::Result<jiff::Timestamp> {
        Ok(instance[field].as_str().with_context(|| format!("an instance has no {field}"))?.parse()?)
    };
    Ok(time("endedAt")?.duration_since(time("startedAt")?).as_secs_f64() * 1e3)
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A bar on standard error, if that is a terminal. It is gone once it is dropped.
pub fn progress_bar(doing: &'static str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(steps as u64).with_style(style.expect("the template is valid"));
    bar.with_message(doing).with_finish(ProgressFinish::AndClear)
}
