//! The instances of one run. A seed fixes them, so every strategy meets the same.

use std::f64::consts::TAU;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub const TASKS: usize = 5;
/// Of the logarithm of a task's time. One task in twenty takes over twice the mean.
const SIGMA: f64 = 0.5;

#[derive(Clone, Copy)]
pub struct Shape {
    pub instances: usize,
    /// The mean, on a node of speed 1.
    pub task_ms: f64,
    /// One in so many instances has only one task, of a slow type with this mean.
    pub slow: Option<(usize, f64)>,
    /// So many instances arrive together.
    pub burst: usize,
}

#[derive(Debug, PartialEq)]
pub struct Arrival {
    pub at: Duration,
    /// On a node of speed 1.
    pub task_ms: Vec<u32>,
    pub is_slow: bool,
}

/// Poisson arrivals of lognormal tasks, spaced so that they would keep `busy_slots` of speed 1 busy.
pub fn generate(seed: u64, shape: Shape, busy_slots: f64) -> Vec<Arrival> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut uniform = || 1.0 - random.random::<f64>();
    let mut task_ms = |mean: f64| {
        let normal = (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
        (mean * (SIGMA * normal - SIGMA * SIGMA / 2.0).exp()).round() as u32
    };
    let arrival = |index: usize| {
        let slow = shape.slow.filter(|(every, _)| index.is_multiple_of(*every));
        let (tasks, mean) = slow.map_or((TASKS, shape.task_ms), |(_, mean)| (1, mean));
        Arrival {
            at: Duration::ZERO,
            task_ms: (0..tasks).map(|_| task_ms(mean)).collect(),
            is_slow: slow.is_some(),
        }
    };
    let mut arrivals = Vec::from_iter((0..shape.instances).map(arrival));
    let span = work_ms(&arrivals) / 1e3 / busy_slots;
    // Given their number, the arrivals of a Poisson process are uniform over its span.
    let bursts = 0..shape.instances.div_ceil(shape.burst);
    let mut times: Vec<_> = bursts.map(|_| Duration::from_secs_f64(span * uniform())).collect();
    times.sort_unstable();
    for (burst, at) in arrivals.chunks_mut(shape.burst).zip(times) {
        burst.iter_mut().for_each(|arrival| arrival.at = at);
    }
    arrivals
}

pub fn jobs(arrivals: &[Arrival]) -> usize {
    arrivals.iter().map(|arrival| arrival.task_ms.len()).sum()
}

pub fn work_ms(arrivals: &[Arrival]) -> f64 {
    arrivals.iter().flat_map(|arrival| &arrival.task_ms).map(|&ms| f64::from(ms)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Shape = Shape { instances: 2_000, task_ms: 40.0, slow: None, burst: 1 };

    #[test]
    fn a_seed_fixes_a_workload_of_the_asked_mean_and_load() {
        let arrivals = generate(7, USUAL, 8.0);
        assert_eq!(arrivals, generate(7, USUAL, 8.0));
        assert_ne!(arrivals, generate(8, USUAL, 8.0));
        let work_ms = work_ms(&arrivals);
        assert!((work_ms / 10_000.0 - 40.0).abs() < 1.0, "{work_ms}");
        assert!((work_ms / 1e3 / arrivals[1_999].at.as_secs_f64() - 8.0).abs() < 0.05);
    }

    #[test]
    fn an_infinite_load_is_a_burst() {
        assert!(generate(1, USUAL, f64::INFINITY).iter().all(|arrival| arrival.at.is_zero()));
    }

    #[test]
    fn slow_instances_have_one_task_and_bursts_arrive_together() {
        let arrivals = generate(1, Shape { slow: Some((4, 2_000.0)), burst: 50, ..USUAL }, 8.0);
        assert_eq!(jobs(&arrivals), 500 + 1_500 * TASKS);
        assert_eq!(arrivals.chunk_by(|first, second| first.at == second.at).count(), 40);
    }
}
