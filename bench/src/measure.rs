//! The figures that all benchmarks report, and their progress bar.

use std::fmt::Debug;

use anyhow::Context;
use hdrhistogram::Histogram;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use weir_client::instances::{Instance, State};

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
pub fn lifetime<V: Debug>(instance: &Instance<V>) -> anyhow::Result<f64> {
    let ended = instance.ended_at.filter(|_| instance.state == State::Completed);
    let ended = ended.with_context(|| format!("an instance did not complete: {instance:?}"))?;
    Ok(ended.0.duration_since(instance.started_at.0).as_secs_f64() * 1e3)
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

/// The name of a case, a strategy or a mode on the command line.
pub fn name(value: &impl clap::ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}
