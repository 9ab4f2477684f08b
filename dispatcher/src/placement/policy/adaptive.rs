//! The default strategy: each job goes where it is expected to finish first.
//!
//! If that node has no room yet, the job only takes a place in its virtual queue for this round. It
//! stays in Postgres, where it is free to go elsewhere once more is known.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use weir_broker::LoadClass;

use super::seat::Seat;
use super::speed::{Prospect, prospects};
use super::{Candidate, Node, Recall};

/// A node is given jobs that will wait on it for this long at most, so that no slot waits for a job.
/// The trip of orders and reports comes on top, because the node works on meanwhile.
const PREFETCH: f64 = 0.02;
/// The most jobs that a node holds beyond its slots, uncommitted results included.
const WINDOW: f64 = 1024.0;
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
const GAIN_TO_SLOT: f64 = 0.025;
const GAIN_TO_QUEUE: f64 = 0.5;
/// Time for a recall to take effect and show in a report.
const RECALL_PAUSE: f64 = 0.05;

/// Lowest is best: expected finish in steps, load class, jobs for its weight, turn.
type Score = (u64, LoadClass, u64, u64);

/// The nodes that serve one type, best first.
struct Ranking {
    prospects: Vec<Prospect>,
    /// Indexes into `prospects`. Scores only get worse within a round, so they are refreshed lazily.
    heap: BinaryHeap<Reverse<(Score, usize)>>,
    probes: Vec<Prospect>,
    held: usize,
    /// The node that was chosen last, and how many more jobs may go along.
    bundle: Option<(Prospect, usize)>,
}

impl Ranking {
    fn new(seats: &[Seat], job_type: &str, now: f64) -> Self {
        let prospects = prospects(seats, job_type, now);
        let heap = (prospects.iter().enumerate())
            .filter(|(_, prospect)| !prospect.failing)
            .map(|(index, prospect)| Reverse((score(seats, prospect), index)))
            .collect();
        let probes = prospects.iter().filter(|prospect| prospect.probe_due).copied().collect();
        Self { prospects, heap, probes, held: 0, bundle: None }
    }

    /// The best node. Those that are not `eligible` drop out for the rest of the round.
    fn best(&mut self, seats: &[Seat], eligible: impl Fn(&Seat) -> bool) -> Option<Prospect> {
        loop {
            let mut top = self.heap.peek_mut()?;
            let Reverse((known, index)) = *top;
            let prospect = self.prospects[index];
            if !eligible(&seats[prospect.seat]) {
                std::collections::binary_heap::PeekMut::pop(top);
                continue;
            }
            let current = score(seats, &prospect);
            if current == known {
                return Some(prospect);
            }
            *top = Reverse((current, index));
        }
    }

    /// A node that is due a probe, and has had none in this round.
    fn probe(&mut self, seats: &mut [Seat], now: f64) -> Option<Prospect> {
        let prospect =
            std::iter::from_fn(|| self.probes.pop()).find(|due| seats[due.seat].node.probed < now)?;
        seats[prospect.seat].node.probed = now;
        Some(prospect)
    }
}

fn score(seats: &[Seat], prospect: &Prospect) -> Score {
    let seat = &seats[prospect.seat];
    let penalty = if seat.node.report.class == LoadClass::Heavy { HEAVY_PENALTY } else { 0.0 };
    // Rounded apart, so that where a duration falls within its step doesn't let a tiny wait tip it.
    let finish = ((WAIT_WEIGHT * seat.wait() + penalty) / STEP).floor() + (prospect.duration / STEP).floor();
    let share = seat.jobs() / seat.node.member.weight;
    // Shares and turns are never negative, so their bits are in the same order as they are.
    (finish as u64, seat.class_with(0.0), share.to_bits(), seat.node.turn.to_bits())
}

fn window_left(seat: &Seat) -> f64 {
    (seat.slots() + WINDOW - seat.outstanding()).max(0.0)
}

fn has_room(seat: &Seat) -> bool {
    let may_queue = || seat.node.report.class != LoadClass::Heavy && seat.wait() <= PREFETCH + seat.trip;
    window_left(seat) >= 1.0 && (seat.free_slots() >= 1.0 || may_queue())
}

/// How many jobs fit on the nodes now, plus those that would rather wait for faster ones.
pub(super) fn demand(seats: &[Seat], job_type: &str, now: f64) -> usize {
    let mut prospects = prospects(seats, job_type, now);
    prospects.retain(|prospect| !prospect.failing || prospect.probe_due);
    let allowed =
        prospects.iter().map(|it| seats[it.seat].allowance(job_type)).fold(0, usize::saturating_add);
    let (mut room, mut latest_finish) = (0.0, 0);
    for prospect in prospects.iter().filter(|prospect| has_room(&seats[prospect.seat])) {
        let seat = &seats[prospect.seat];
        let prefetch = ((PREFETCH + seat.trip) * seat.slots() / prospect.duration).ceil();
        room += (seat.free_slots() + prefetch).min(window_left(seat));
        latest_finish = latest_finish.max(score(seats, prospect).0);
    }
    let held = |prospect: &Prospect| {
        let lead = latest_finish.saturating_sub(score(seats, prospect).0) as f64 * STEP;
        (lead * seats[prospect.seat].slots() / prospect.duration.max(STEP)).ceil()
    };
    allowed.min(room as usize + (prospects.iter().map(held).sum::<f64>() as usize).min(HOLD_LIMIT))
}

pub(super) fn assign(seats: &mut [Seat], candidates: &[Candidate], now: f64) {
    let mut rankings: HashMap<&str, Ranking> = HashMap::new();
    for (index, job) in candidates.iter().enumerate() {
        let ranking =
            rankings.entry(&job.job_type).or_insert_with(|| Ranking::new(seats, &job.job_type, now));
        // A job that has failed once is not staked on a doubtful node.
        let probe = if job.attempt == 1 { ranking.probe(seats, now) } else { None };
        let may_hold = ranking.held < HOLD_LIMIT;
        let is_allowed = |seat: &Seat| seat.allowance(&job.job_type) > 0;
        let probe = probe.filter(|probe| is_allowed(&seats[probe.seat]));
        let eligible =
            |seat: &Seat| window_left(seat) >= 1.0 && (may_hold || has_room(seat)) && is_allowed(seat);
        if let (None, Some((last, left @ 1..))) = (probe, &mut ranking.bundle)
            && let seat = &mut seats[last.seat]
            && has_room(seat)
            && is_allowed(seat)
        {
            seat.give_along(index, &job.job_type, last.duration, seat.node.member.weight);
            *left -= 1;
            continue;
        }
        let Some(chosen) = probe.or_else(|| ranking.best(seats, eligible)) else { continue };
        let seat = &mut seats[chosen.seat];
        if has_room(seat) {
            seat.give(index, &job.job_type, chosen.duration, seat.node.member.weight);
            let size = ((STEP / chosen.duration) as usize).clamp(1, LARGEST_BUNDLE);
            ranking.bundle = probe.is_none().then_some((chosen, size - 1));
        } else {
            seat.count(1.0, chosen.duration);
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
pub(super) fn recalls(seats: &mut [Seat], now: f64) -> Vec<Recall> {
    let mut rankings = HashMap::new();
    let mut recalls = Vec::new();
    for sender in 0..seats.len() {
        if !offers(seats[sender].node, now) {
            continue;
        }
        let report = seats[sender].node.report.clone();
        let wait_per_job = report.reading.wait / f64::from(report.queued());
        let mut queued = f64::from(report.queued());
        for row in report.types.iter().filter(|row| row.movable > 0) {
            let ranking = rankings
                .entry(row.job_type.clone())
                .or_insert_with(|| Ranking::new(seats, &row.job_type, now));
            let Ok(own) = ranking.prospects.binary_search_by_key(&sender, |prospect| prospect.seat) else {
                continue;
            };
            let duration = ranking.prospects[own].duration;
            let mut keep = row.movable;
            while keep > 0
                && take_over(
                    ranking,
                    seats,
                    &row.job_type,
                    report.stalled.max(queued * wait_per_job) + duration,
                )
            {
                keep -= 1;
                queued -= 1.0;
            }
            if keep < row.movable {
                seats[sender].node.recalled = now;
                recalls.push(Recall { node: report.node, job_type: row.job_type.clone(), keep });
            }
        }
    }
    recalls
}

/// Reserves a place for a job that would otherwise take `finish` to end, if one is clearly better.
fn take_over(ranking: &mut Ranking, seats: &mut [Seat], job_type: &str, finish: f64) -> bool {
    let can_receive = |seat: &Seat| {
        seat.node.report.class != LoadClass::Heavy
            && seat.class_with(1.0) != LoadClass::Heavy
            && window_left(seat) >= 1.0
            && seat.allowance(job_type) > 0
    };
    let Some(receiver) = ranking.best(seats, can_receive) else { return false };
    let seat = &mut seats[receiver.seat];
    let needed = if seat.free_slots() >= 1.0 { GAIN_TO_SLOT } else { GAIN_TO_QUEUE };
    let better = finish - (seat.wait() + receiver.duration) > needed;
    if better {
        seat.count(1.0, receiver.duration);
    }
    better
}
