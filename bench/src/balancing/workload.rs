//! The instances of one run. A seed fixes them, so every strategy meets the same.

use std::f64::consts::TAU;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub const TASKS: usize = 5;
/// Of the logarithm of a task's time. One task in twenty takes over twice the mean.
const SIGMA: f64 = 0.5;

#[derive(Debug, PartialEq)]
pub struct Arrival {
    pub at: Duration,
    /// On a node of speed 1.
    pub task_ms: [u32; TASKS],
}

/// Poisson arrivals of lognormal tasks, spaced so that they would keep `busy_slots` of speed 1 busy.
pub fn generate(seed: u64, instances: usize, mean_task_ms: f64, busy_slots: f64) -> Vec<Arrival> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut uniform = || 1.0 - random.random::<f64>();
    let mut task_ms = || {
        let normal = (-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos();
        (mean_task_ms * (SIGMA * normal - SIGMA * SIGMA / 2.0).exp()).round() as u32
    };
    let tasks: Vec<[u32; TASKS]> = (0..instances).map(|_| std::array::from_fn(|_| task_ms())).collect();
    let span = tasks.iter().flatten().map(|&ms| f64::from(ms)).sum::<f64>() / 1e3 / busy_slots;
    // Given their number, the arrivals of a Poisson process are uniform over its span.
    let mut times: Vec<_> = (0..instances).map(|_| Duration::from_secs_f64(span * uniform())).collect();
    times.sort_unstable();
    times.into_iter().zip(tasks).map(|(at, task_ms)| Arrival { at, task_ms }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_fixes_a_workload_of_the_asked_mean_and_load() {
        let arrivals = generate(7, 2_000, 40.0, 8.0);
        assert_eq!(arrivals, generate(7, 2_000, 40.0, 8.0));
        assert_ne!(arrivals, generate(8, 2_000, 40.0, 8.0));
        let work_ms = f64::from(arrivals.iter().flat_map(|arrival| arrival.task_ms).sum::<u32>());
        assert!((work_ms / 10_000.0 - 40.0).abs() < 1.0, "{work_ms}");
        assert!((work_ms / 1e3 / arrivals[1_999].at.as_secs_f64() - 8.0).abs() < 0.05);
    }

    #[test]
    fn an_infinite_load_is_a_burst() {
        assert!(generate(1, 50, 40.0, f64::INFINITY).iter().all(|arrival| arrival.at.is_zero()));
    }
}
