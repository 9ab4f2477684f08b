//! What to expect of each node for one job type. Nodes count as equal until the evidence is clear,
//! because holding a job for a node that only seems faster leaves a slot idle for nothing.

use weir_protocol::Timing;

use super::capacity::NodeCapacity;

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

/// What to expect of one node for the type.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    /// The node's index among the capacities.
    pub node: usize,
    pub duration: f64,
    pub failing: bool,
    /// The node is slow or failing, and it is time to give it one job to see whether it still is.
    pub probe_due: bool,
}

/// The estimates of the nodes that serve the type.
pub(super) fn estimates(nodes: &[NodeCapacity], job_type: &str, now: f64) -> Vec<Estimate> {
    let paces: Vec<(usize, Timing)> = (nodes.iter().enumerate())
        .filter(|(_, capacity)| capacity.node.member.serves.matches(job_type))
        .map(|(index, capacity)| (index, capacity.row(job_type).map(|row| row.pace).unwrap_or_default()))
        .collect();
    let all = || paces.iter().map(|(_, pace)| pace);
    let samples: f64 = all().map(|pace| pace.samples).sum();
    let variance =
        (all().map(|pace| pace.samples * pace.log_variance).sum::<f64>() / samples).max(LEAST_VARIANCE);
    // A node whose handler is paused fails nothing, but is no better for that.
    let is_paused = |index: usize| nodes[index].node.report.paused.iter().any(|it| &*it.job_type == job_type);
    let working = paces.iter().filter(|(index, _)| !is_paused(*index));
    let least_failures = working.map(|(_, pace)| pace.failure_rate).fold(1.0, f64::min);

    // Nodes are compared with the one that is most surely fast, not the one with the luckiest few jobs.
    let at_worst = |pace: &Timing| pace.log_mean + EVIDENCE * (variance / pace.samples).sqrt();
    let best = all().filter(|pace| pace.samples > 0.0).min_by(|a, b| at_worst(a).total_cmp(&at_worst(b)));
    let usual = best.map_or(UNKNOWN_DURATION, |best| best.mean);

    let estimate = |&(index, pace): &(usize, Timing)| {
        let capacity = &nodes[index];
        let factor = best.map_or(1.0, |best| slowness(&pace, best, variance)) * capacity.drag();
        let factor = if usual * (factor - 1.0) < LEAST_GAP { 1.0 } else { factor };
        let failing = pace.failure_rate - least_failures > FAILURE_GAP;
        let probe_due = (failing || factor > 1.0) && probe_due(capacity, job_type, usual, now);
        Estimate { node: index, duration: usual * factor, failing, probe_due }
    };
    paces.iter().map(estimate).collect()
}

/// How many times slower than `best` a node clearly is, or 1.
fn slowness(pace: &Timing, best: &Timing, variance: f64) -> f64 {
    let gap = pace.log_mean - best.log_mean;
    let error = (variance / pace.samples + variance / best.samples).sqrt();
    if gap > EVIDENCE * error && gap > LEAST_FACTOR.ln() { gap.exp() } else { 1.0 }
}

/// A probe that confirms that a node is slow or failing delays a real job, so probes are rare, and follow each
/// other quickly only while they go well.
fn probe_due(capacity: &NodeCapacity, job_type: &str, usual: f64, now: f64) -> bool {
    let pause = (100.0 * usual).clamp(2.0, 30.0);
    let Some(row) = capacity.row(job_type) else { return now - capacity.node.probed > pause };
    let promising = row.pace.improving && row.running == 0;
    // Running jobs will yield timings by themselves, unless they hang.
    let stale = row.idle + (now - capacity.node.heard) > pause && (row.running == 0 || capacity.drag() > 1.0);
    capacity.free_slots() >= 1.0
        && capacity.in_flight() == 0.0
        && (promising || (stale && now - capacity.node.probed > pause))
}
