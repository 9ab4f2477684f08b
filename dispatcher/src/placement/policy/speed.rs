//! What to expect of each node for one job type. Nodes count as equal until the evidence is clear,
//! because holding a job for a node that only seems faster leaves a slot idle for nothing.

use weir_broker::Pace;

use super::seat::Seat;

/// Assumed of a type that no node has timed: long enough that such jobs get only free slots.
pub(super) const UNKNOWN_DURATION: f64 = 1.0;
/// A node is slower if its timings are worse by this many standard errors, and by a quarter.
const EVIDENCE: f64 = 3.0;
const LEAST_FACTOR: f64 = 1.25;
/// Nor does a node count as slower by less than this. Starting and committing a job take about as
/// long on a busy machine, and would eat up what waiting for the faster node gains.
const LEAST_GAP: f64 = 0.02;
/// Even uniform jobs vary this much on a busy machine.
const LEAST_VARIANCE: f64 = 0.03;
/// A node is failing if its failure rate is this far above the best node's. When all fail alike,
/// the jobs or the service are at fault.
const FAILURE_GAP: f64 = 0.45;

/// One node's prospects for the type.
#[derive(Clone, Copy)]
pub(super) struct Prospect {
    /// Index of the node's seat.
    pub seat: usize,
    pub duration: f64,
    pub failing: bool,
    /// The node is out of favour, and it is time to see whether it still deserves that.
    pub probe_due: bool,
}

/// The prospects of the nodes that serve the type.
pub(super) fn prospects(seats: &[Seat], job_type: &str, now: f64) -> Vec<Prospect> {
    let paces: Vec<(usize, Pace)> = (seats.iter().enumerate())
        .filter(|(_, seat)| seat.node.member.serves(job_type))
        .map(|(index, seat)| (index, seat.row(job_type).map(|row| row.pace).unwrap_or_default()))
        .collect();
    let all = || paces.iter().map(|(_, pace)| pace);
    let samples: f64 = all().map(|pace| pace.samples).sum();
    let variance =
        (all().map(|pace| pace.samples * pace.log_variance).sum::<f64>() / samples).max(LEAST_VARIANCE);
    let least_failures = all().map(|pace| pace.failure_rate).fold(1.0, f64::min);

    // The yardstick is the node that is most surely fast, not the one with the luckiest few jobs.
    let at_worst = |pace: &Pace| pace.log_mean + EVIDENCE * (variance / pace.samples).sqrt();
    let best = all().filter(|pace| pace.samples > 0.0).min_by(|a, b| at_worst(a).total_cmp(&at_worst(b)));
    let usual = best.map_or(UNKNOWN_DURATION, |best| best.mean);

    let prospect = |&(index, pace): &(usize, Pace)| {
        let seat = &seats[index];
        let factor = best.map_or(1.0, |best| slowness(&pace, best, variance)) * seat.drag();
        let factor = if usual * (factor - 1.0) < LEAST_GAP { 1.0 } else { factor };
        let failing = pace.failure_rate - least_failures > FAILURE_GAP;
        let probe_due = (failing || factor > 1.0) && probe_due(seat, job_type, usual, now);
        Prospect { seat: index, duration: usual * factor, failing, probe_due }
    };
    paces.iter().map(prospect).collect()
}

/// How many times slower than `best` a node clearly is, or 1.
fn slowness(pace: &Pace, best: &Pace, variance: f64) -> f64 {
    let gap = pace.log_mean - best.log_mean;
    let error = (variance / pace.samples + variance / best.samples).sqrt();
    if gap > EVIDENCE * error && gap > LEAST_FACTOR.ln() { gap.exp() } else { 1.0 }
}

/// A probe that confirms the bad opinion delays a real job, so probes are rare, and follow each
/// other quickly only while they go well.
fn probe_due(seat: &Seat, job_type: &str, usual: f64, now: f64) -> bool {
    let pause = (100.0 * usual).clamp(2.0, 30.0);
    let Some(row) = seat.row(job_type) else { return now - seat.node.probed > pause };
    let promising = row.pace.improving && row.running == 0;
    // Running jobs will bring news by themselves, unless they hang.
    let stale = row.idle + (now - seat.node.heard) > pause && (row.running == 0 || seat.drag() > 1.0);
    seat.free_slots() >= 1.0
        && seat.in_flight() == 0.0
        && (promising || (stale && now - seat.node.probed > pause))
}
