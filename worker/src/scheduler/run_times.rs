//! How fast a node runs each job type, and whether that has just changed.
//!
//! Long averages keep equal nodes from looking different, but would take dozens of jobs to show a
//! node that turned slow. So two quicker signs are used too: a series of timings that all lie to
//! one side of the average, and running jobs that are overdue.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use weir_protocol::Timing;

use super::Ending;

/// Added to timings before their logarithm is taken: differences well below it are scheduling noise.
const NOISE: f64 = 0.002;
/// Averages rest on about this many of the latest timings.
const MEMORY: f64 = 100.0;
/// The mean rests on all timings of about this many seconds, if those are more. Quick jobs end in batches, so a
/// hundred of them show only the luck of one moment.
const MEMORY_SECONDS: f64 = 0.25;
/// The spread assumed of a new type. It counts as one timing.
const FIRST_VARIANCE: f64 = 0.5;
/// Even uniform jobs vary this much on a busy machine.
const LEAST_VARIANCE: f64 = 0.06;
/// How many of the latest timings are searched for a change of speed.
const RECENT: usize = 16;
/// A change must be this many standard errors, and at least a doubling or halving.
const CHANGE_EVIDENCE: f64 = 4.0;
/// The weight of the latest attempt in the failure rate: four failures in a row make it a half.
const FAILURE_WEIGHT: f64 = 0.16;
/// A running job is overdue at this many times its type's mean.
const OVERDUE: f64 = 3.0;
/// Overdue jobs may just be long ones, so they count for no more than this.
const MAX_DRAG: f64 = 10.0;
/// Unused types are forgotten after ten minutes, or within seconds when there are very many.
const MANY_TYPES: usize = 256;

/// How far one timing lay from its type's average.
struct Deviation {
    job_type: Arc<str>,
    log_ratio: f64,
    variance: f64,
}

#[derive(Default)]
struct OfType {
    pace: Timing,
    /// When it last ran.
    used: f64,
    /// How many of its jobs have ended within about [`MEMORY_SECONDS`].
    lately: f64,
}

#[derive(Default)]
pub(super) struct RunTimes {
    types: HashMap<Arc<str>, OfType>,
    recent: VecDeque<Deviation>,
    /// The latest start of a job that then took no longer than its average.
    last_normal_start: f64,
}

impl RunTimes {
    pub fn of(&self, job_type: &str) -> Option<(Timing, f64)> {
        self.types.get(job_type).map(|it| (it.pace, it.used))
    }

    pub fn means(&self) -> impl Iterator<Item = (Arc<str>, f64)> {
        let timed = self.types.iter().filter(|(_, it)| it.pace.samples > 0.0);
        timed.map(|(job_type, it)| (job_type.clone(), it.pace.mean))
    }

    pub fn knows(&self, job_type: &str) -> bool {
        self.types.contains_key(job_type)
    }

    pub fn forget_unused(&mut self, now: f64) {
        let limit = if self.types.len() > MANY_TYPES { 5.0 } else { 600.0 };
        self.types.retain(|_, it| now - it.used < limit);
    }

    pub fn record(&mut self, job_type: &Arc<str>, ending: Ending, started: f64, now: f64) {
        let OfType { pace, used, lately } = self.types.entry(job_type.clone()).or_default();
        (*lately, *used) = (*lately * ((*used - now) / MEMORY_SECONDS).exp() + 1.0, now);
        let took = match ending {
            Ending::Succeeded { took } => took,
            Ending::Skipped => return,
            Ending::Failed => {
                pace.failure_rate += FAILURE_WEIGHT * (1.0 - pace.failure_rate);
                pace.improving = false;
                return;
            }
        };
        let before = *pace;
        let log_ratio = (took + NOISE).ln() - before.log_mean;
        average_in(pace, took, log_ratio);
        if *lately > MEMORY {
            pace.mean = before.mean + (took - before.mean) / *lately;
        }
        pace.improving = before.failure_rate > 0.25 || (before.samples > 0.0 && log_ratio < -3f64.ln());

        // Instant jobs are instant on a slow node too, and would only dilute the evidence.
        if before.samples >= 3.0 && took.max(before.mean) > NOISE {
            if took <= before.mean {
                self.last_normal_start = self.last_normal_start.max(started);
            }
            let variance = before.log_variance.max(LEAST_VARIANCE) * (1.0 + 1.0 / before.samples);
            self.recent.truncate(RECENT - 1);
            self.recent.push_front(Deviation { job_type: job_type.clone(), log_ratio, variance });
            if let Some((count, shift)) = self.find_change() {
                self.shift(count, shift);
            }
        }
    }

    /// The run of latest timings that most clearly lies to one side: its length and mean log ratio.
    fn find_change(&self) -> Option<(usize, f64)> {
        let (mut sum, mut score) = (0.0, 0.0);
        let runs = (1..).zip(&self.recent).map(|(count, deviation)| {
            sum += deviation.log_ratio;
            // Capped, so that it takes three timings and one outlier can't do it.
            score += (deviation.log_ratio / deviation.variance.sqrt()).clamp(-2.75, 2.75);
            (score.abs() / (count as f64).sqrt(), count, sum / count as f64)
        });
        runs.filter(|&(evidence, _, shift)| evidence >= CHANGE_EVIDENCE && shift.abs() >= 2f64.ln())
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, count, shift)| (count, shift))
    }

    /// Restarts averages at the new speed: one type's, or all if the run spans several.
    fn shift(&mut self, count: usize, shift: f64) {
        let run: Vec<Deviation> = self.recent.drain(..).take(count).collect();
        let whole_node = run.windows(2).any(|pair| pair[0].job_type != pair[1].job_type);
        for (job_type, OfType { pace, lately, .. }) in &mut self.types {
            let in_run = run.iter().filter(|deviation| deviation.job_type == *job_type).count() as f64;
            if in_run > 0.0 || (whole_node && pace.mean > NOISE) {
                // The run is in the averages already, with this share.
                let absorbed = (in_run / pace.samples).min(1.0);
                let factor = shift.exp();
                pace.log_mean += shift * (1.0 - absorbed);
                if *lately <= MEMORY {
                    pace.mean *= factor / (1.0 + absorbed * (factor - 1.0));
                }
                pace.samples = pace.samples.min(count as f64);
            }
        }
    }

    /// How many times slower than measured the node seems from its running jobs' types and start times.
    pub fn drag<'a>(&self, running: impl Iterator<Item = (&'a str, f64)>, now: f64) -> f64 {
        // If a later job has ended in its usual time, the node is well, and an earlier job is just a long one.
        let mut ages: Vec<f64> = running
            .filter(|&(_, started)| started > self.last_normal_start)
            .filter_map(|(job_type, started)| {
                let (pace, _) = self.of(job_type).filter(|(pace, _)| pace.samples >= 3.0)?;
                Some((now - started) / (pace.mean + NOISE))
            })
            .collect();
        ages.sort_unstable_by(|a, b| b.total_cmp(a));
        // The age that most of them, and at least two, have reached.
        ages.get((ages.len() / 2).max(1)).filter(|&&age| age >= OVERDUE).map_or(1.0, |age| age.min(MAX_DRAG))
    }
}

fn average_in(pace: &mut Timing, took: f64, log_ratio: f64) {
    pace.log_variance = if pace.samples == 0.0 {
        FIRST_VARIANCE
    } else {
        // Capped, so that a change of speed is not explained away as spread.
        let square = (log_ratio * log_ratio).min(6.0 * pace.log_variance.max(LEAST_VARIANCE));
        pace.log_variance + (square - pace.log_variance) / (pace.samples + 4.0)
    };
    pace.samples = (pace.samples + 1.0).min(MEMORY);
    pace.log_mean += log_ratio / pace.samples;
    pace.mean += (took - pace.mean) / pace.samples;
    pace.failure_rate *= 1.0 - FAILURE_WEIGHT;
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs `count` jobs of about `mean` seconds, taking the types in turn.
    fn run(run_times: &mut RunTimes, types: &[&str], mean: f64, count: usize) {
        for index in 0..count {
            let took = mean * [0.6, 1.4, 1.0, 0.8, 1.2][index % 5];
            let now = run_times.types.values().map(|it| it.used).fold(0.0, f64::max) + took;
            run_times.record(&types[index % types.len()].into(), Ending::Succeeded { took }, 0.0, now);
        }
    }

    #[test]
    fn one_slow_batch_hardly_moves_the_mean_of_a_busy_type() {
        let mut run_times = RunTimes::default();
        for index in 0..10_000 {
            let took = if index < 9_900 { 0.001 } else { 0.02 };
            run_times.record(&"a".into(), Ending::Succeeded { took }, 0.0, f64::from(index) / 1e4);
        }
        assert!(mean(&run_times, "a") < 0.002);
    }

    fn mean(run_times: &RunTimes, job_type: &str) -> f64 {
        run_times.of(job_type).unwrap().0.mean
    }

    #[test]
    fn a_few_timings_show_a_change_of_speed_either_way() {
        let mut run_times = RunTimes::default();
        run(&mut run_times, &["a"], 0.05, 200);
        run(&mut run_times, &["a"], 0.5, 3);
        assert!((0.35..0.65).contains(&mean(&run_times, "a")), "{}", mean(&run_times, "a"));
        run(&mut run_times, &["a"], 0.05, 5);
        assert!(mean(&run_times, "a") < 0.1, "{}", mean(&run_times, "a"));
    }

    #[test]
    fn one_outlier_is_no_change() {
        let mut run_times = RunTimes::default();
        run(&mut run_times, &["a"], 0.05, 200);
        run(&mut run_times, &["a"], 3.0, 1);
        assert!(mean(&run_times, "a") < 0.08);
    }

    #[test]
    fn a_change_in_one_type_stays_there_and_one_in_several_reaches_all() {
        let mut run_times = RunTimes::default();
        run(&mut run_times, &["a", "b", "c", "d"], 0.05, 200);
        run(&mut run_times, &["a"], 0.5, 3);
        assert!(mean(&run_times, "a") > 0.3 && mean(&run_times, "d") < 0.06);
        run(&mut run_times, &["b", "c"], 0.5, 3);
        assert!(mean(&run_times, "d") > 0.3);
    }

    #[test]
    fn failures_are_not_speed() {
        let mut run_times = RunTimes::default();
        run(&mut run_times, &["a"], 0.05, 10);
        let before = mean(&run_times, "a");
        (0..4).for_each(|_| run_times.record(&"a".into(), Ending::Failed, 0.0, 0.0));
        assert_eq!(mean(&run_times, "a"), before);
        assert!(run_times.of("a").unwrap().0.failure_rate > 0.5);
    }

    #[test]
    fn overdue_jobs_count_until_a_later_one_ends_in_good_time() {
        let mut run_times = RunTimes::default();
        run(&mut run_times, &["a"], 0.05, 50);
        let running = || [("a", 1.0), ("a", 1.01)].into_iter();
        assert_eq!(run_times.drag(running(), 1.1), 1.0);
        assert_eq!(run_times.drag(running().take(1), 1.3), 1.0);
        assert!(run_times.drag(running(), 1.3) > 5.0);
        run_times.record(&"a".into(), Ending::Succeeded { took: 0.04 }, 1.2, 1.24);
        assert_eq!(run_times.drag(running(), 1.3), 1.0);
    }
}
