//! The default strategy: each job goes where it is expected to finish first.
//!
//! If that node has no room yet, the job only takes a place in its virtual queue for this round. It
//! stays in Postgres, where it is free to go elsewhere once more is known.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use weir_protocol::LoadClass;

use super::capacity::NodeCapacity;
use super::speed::{Estimate, estimates};
use super::{Candidate, Node, Recall};

/// A node is given jobs that will wait on it for this long at most, so that no slot waits for a job.
/// The round trip of jobs and reports comes on top, because the node works on meanwhile.
const PREFETCH: f64 = 0.02;
/// The same for a node that keeps many quick jobs. They all count as waiting, though half of them are in a commit.
const PREFETCH_WHILE_KEEPING: f64 = 0.05;
/// The most jobs that a node holds beyond its slots, uncommitted results included.
const WINDOW: f64 = 2048.0;
/// The most jobs of a type that are held back for faster nodes. The rest go wherever there is room.
const HOLD_LIMIT: usize = 1024;
/// A job that waits also delays those that arrive behind it, so its wait weighs more than its run.
const WAIT_WEIGHT: f64 = 1.5;
/// Expected finishes are compared in steps of this, so that class and weight decide between near equals.
const STEP: f64 = 0.002;
/// Jobs that together take less than a step go to one node, up to this many. Spreading them would
/// gain nothing, and cost a message and a commit on every node.
const LARGEST_BUNDLE: usize = 64;
/// Puts a heavy node behind the others without ruling it out, as all may be heavy.
const HEAVY_PENALTY: f64 = 0.25;
/// What a job must gain to be moved to a free slot, and to another queue. The second is far more
/// than chance gives in a saturated cluster.
pub(super) const GAIN_TO_SLOT: f64 = 0.025;
const GAIN_TO_QUEUE: f64 = 0.5;
/// Time for a recall to take effect and show in a report.
const RECALL_PAUSE: f64 = 0.05;

/// Lowest is best: expected finish in steps, load class, jobs for its weight, turn.
type Score = (u64, LoadClass, u64, u64);

/// The nodes that serve one type, best first.
struct Ranking {
    estimates: Vec<Estimate>,
    /// Indexes into `estimates`. Scores only get worse within a round, so they are refreshed lazily.
    heap: BinaryHeap<Reverse<(Score, usize)>>,
    probes: Vec<Estimate>,
    held: usize,
    /// The node that was chosen last, and how many more jobs may go along.
    bundle: Option<(Estimate, usize)>,
}

impl Ranking {
    fn new(nodes: &[NodeCapacity], job_type: &str, now: f64) -> Self {
        let estimates = estimates(nodes, job_type, now);
        let heap = (estimates.iter().enumerate())
            .filter(|(_, estimate)| !estimate.failing)
            .map(|(index, estimate)| Reverse((score(nodes, estimate), index)))
            .collect();
        let probes = estimates.iter().filter(|estimate| estimate.probe_due).copied().collect();
        Self { estimates, heap, probes, held: 0, bundle: None }
    }

    /// The best node. Those that are not `eligible` drop out for the rest of the round.
    fn best(&mut self, nodes: &[NodeCapacity], eligible: impl Fn(&NodeCapacity) -> bool) -> Option<Estimate> {
        loop {
            let mut top = self.heap.peek_mut()?;
            let Reverse((known, index)) = *top;
            let estimate = self.estimates[index];
            if !eligible(&nodes[estimate.node]) {
                std::collections::binary_heap::PeekMut::pop(top);
                continue;
            }
            let current = score(nodes, &estimate);
            if current == known {
                return Some(estimate);
            }
            *top = Reverse((current, index));
        }
    }

    /// A node that is due a probe, and has had none in this round.
    fn probe(&mut self, nodes: &mut [NodeCapacity], now: f64) -> Option<Estimate> {
        let estimate =
            std::iter::from_fn(|| self.probes.pop()).find(|due| nodes[due.node].node.probed < now)?;
        nodes[estimate.node].node.probed = now;
        Some(estimate)
    }
}

fn score(nodes: &[NodeCapacity], estimate: &Estimate) -> Score {
    let capacity = &nodes[estimate.node];
    let penalty = if capacity.node.report.class == LoadClass::Heavy { HEAVY_PENALTY } else { 0.0 };
    // Rounded apart, so that where a duration falls within its step doesn't let a tiny wait tip it.
    let finish =
        ((WAIT_WEIGHT * capacity.wait() + penalty) / STEP).floor() + (estimate.duration / STEP).floor();
    let share = capacity.jobs() / capacity.node.member.weight;
    // Shares and turns are never negative, so their bits are in the same order as they are.
    (finish as u64, capacity.class_with(0.0), share.to_bits(), capacity.node.turn.to_bits())
}

fn window_left(capacity: &NodeCapacity) -> f64 {
    (capacity.slots() + WINDOW - capacity.outstanding()).max(0.0)
}

fn prefetch(capacity: &NodeCapacity) -> f64 {
    capacity.trip + if capacity.reserved > capacity.slots() { PREFETCH_WHILE_KEEPING } else { PREFETCH }
}

fn has_room(capacity: &NodeCapacity) -> bool {
    let may_queue =
        || capacity.node.report.class != LoadClass::Heavy && capacity.wait() <= prefetch(capacity);
    window_left(capacity) >= 1.0 && (capacity.free_slots() >= 1.0 || may_queue())
}

/// How many jobs fit on the nodes now, plus those that would rather wait for faster ones.
pub(super) fn demand(nodes: &[NodeCapacity], job_type: &str, now: f64) -> usize {
    let mut estimates = estimates(nodes, job_type, now);
    estimates.retain(|estimate| !estimate.failing || estimate.probe_due);
    let allowed =
        estimates.iter().map(|it| nodes[it.node].allowance(job_type)).fold(0, usize::saturating_add);
    let (mut room, mut latest_finish) = (0.0, 0);
    for estimate in estimates.iter().filter(|estimate| has_room(&nodes[estimate.node])) {
        let capacity = &nodes[estimate.node];
        let spare_seconds = prefetch(capacity) - capacity.wait();
        let room_in_queue = (spare_seconds * capacity.slots() / estimate.duration).ceil().max(1.0);
        room += (capacity.free_slots() + room_in_queue).min(window_left(capacity));
        latest_finish = latest_finish.max(score(nodes, estimate).0);
    }
    let held = |estimate: &Estimate| {
        let lead = latest_finish.saturating_sub(score(nodes, estimate).0) as f64 * STEP;
        (lead * nodes[estimate.node].slots() / estimate.duration.max(STEP)).ceil()
    };
    allowed.min(room as usize + (estimates.iter().map(held).sum::<f64>() as usize).min(HOLD_LIMIT))
}

pub(super) fn assign(nodes: &mut [NodeCapacity], candidates: &[Candidate], now: f64) {
    let mut rankings: HashMap<&str, Ranking> = HashMap::new();
    for (index, job) in candidates.iter().enumerate() {
        let ranking =
            rankings.entry(&job.job_type).or_insert_with(|| Ranking::new(nodes, &job.job_type, now));
        // A job that has failed once is never used as a probe.
        let probe = if job.attempt == 1 { ranking.probe(nodes, now) } else { None };
        let may_hold = ranking.held < HOLD_LIMIT;
        let is_allowed = |capacity: &NodeCapacity| capacity.allowance(&job.job_type) > 0;
        let probe = probe.filter(|probe| is_allowed(&nodes[probe.node]));
        let eligible = |capacity: &NodeCapacity| {
            window_left(capacity) >= 1.0 && (may_hold || has_room(capacity)) && is_allowed(capacity)
        };
        if let (None, Some((last, left @ 1..))) = (probe, &mut ranking.bundle)
            && let capacity = &mut nodes[last.node]
            && has_room(capacity)
            && is_allowed(capacity)
        {
            capacity.give_along(index, &job.job_type, last.duration, capacity.node.member.weight);
            *left -= 1;
            continue;
        }
        let Some(chosen) = probe.or_else(|| ranking.best(nodes, eligible)) else { continue };
        let capacity = &mut nodes[chosen.node];
        if has_room(capacity) {
            capacity.give(index, &job.job_type, chosen.duration, capacity.node.member.weight);
            let size = ((STEP / chosen.duration) as usize).clamp(1, LARGEST_BUNDLE);
            ranking.bundle = probe.is_none().then_some((chosen, size - 1));
        } else {
            capacity.count(1.0, chosen.duration);
            ranking.held += 1;
        }
    }
}

/// Whether the node is heavy and has jobs that it could give back.
pub(super) fn offers(node: &Node, now: f64) -> bool {
    node.report.class == LoadClass::Heavy
        && now - node.recalled >= RECALL_PAUSE
        && node.report.types.iter().any(|row| row.movable > 0)
}

/// Matches what heavy nodes offer with the room that the others report.
pub(super) fn recalls(nodes: &mut [NodeCapacity], now: f64) -> Vec<Recall> {
    let mut rankings = HashMap::new();
    let mut recalls = Vec::new();
    for sender in 0..nodes.len() {
        if !offers(nodes[sender].node, now) {
            continue;
        }
        let report = nodes[sender].node.report.clone();
        let wait_per_job = report.reading.wait / f64::from(report.queued());
        let mut queued = f64::from(report.queued());
        for row in report.types.iter().filter(|row| row.movable > 0) {
            let ranking = rankings
                .entry(row.job_type.clone())
                .or_insert_with(|| Ranking::new(nodes, &row.job_type, now));
            let Ok(own) = ranking.estimates.binary_search_by_key(&sender, |estimate| estimate.node) else {
                continue;
            };
            let duration = ranking.estimates[own].duration;
            let mut keep = row.movable;
            let finish = |queued: f64| report.stalled.max(queued * wait_per_job) + duration;
            while keep > 0 && take_over(ranking, nodes, &row.job_type, finish(queued)) {
                keep -= 1;
                queued -= 1.0;
            }
            if keep < row.movable {
                nodes[sender].node.recalled = now;
                recalls.push(Recall { node: report.node, job_type: row.job_type.clone(), keep });
            }
        }
    }
    recalls
}

/// Reserves a place for a job that would otherwise take `finish` to end, if one is clearly better.
fn take_over(ranking: &mut Ranking, nodes: &mut [NodeCapacity], job_type: &str, finish: f64) -> bool {
    let can_receive = |capacity: &NodeCapacity| {
        capacity.node.report.class != LoadClass::Heavy
            && capacity.class_with(1.0) != LoadClass::Heavy
            && window_left(capacity) >= 1.0
            && capacity.allowance(job_type) > 0
    };
    let Some(receiver) = ranking.best(nodes, can_receive) else { return false };
    let capacity = &mut nodes[receiver.node];
    let needed = if capacity.free_slots() >= 1.0 { GAIN_TO_SLOT } else { GAIN_TO_QUEUE };
    let better = finish - (capacity.wait() + receiver.duration) > needed;
    if better {
        capacity.count(1.0, receiver.duration);
    }
    better
}
