//! The baseline strategies. None takes a job back, and all but the shared queue place it at once.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rand::RngExt;
use rand::rngs::SmallRng;

use super::seat::Seat;
use super::speed::UNKNOWN_DURATION;
use super::{Candidate, Strategy};

/// How many more jobs the strategy would give the node.
fn room(strategy: Strategy, seat: &Seat, job_type: &str) -> usize {
    let room = if strategy == Strategy::SharedQueue { seat.free_slots() as usize } else { usize::MAX };
    room.min(seat.allowance(job_type))
}

pub(super) fn demand(strategy: Strategy, seats: &[Seat], job_type: &str) -> usize {
    let serving = seats.iter().filter(|seat| seat.node.member.serves(job_type));
    serving.map(|seat| room(strategy, seat, job_type)).fold(0, usize::saturating_add)
}

pub(super) fn assign(
    strategy: Strategy,
    seats: &mut [Seat],
    candidates: &[Candidate],
    random: &mut SmallRng,
) {
    let mut serving: HashMap<&str, Vec<bool>> = HashMap::new();
    for (index, job) in candidates.iter().enumerate() {
        let serves = (serving.entry(&job.job_type))
            .or_insert_with(|| seats.iter().map(|seat| seat.node.member.serves(&job.job_type)).collect());
        // The lowest cost wins, and equals take turns.
        let chosen = (seats.iter_mut().zip(serves))
            .filter(|(seat, serves)| **serves && room(strategy, seat, &job.job_type) > 0)
            .map(|(seat, _)| (cost(strategy, seat, job, random), seat))
            .min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.node.turn.total_cmp(&b.1.node.turn)));
        if let Some((_, seat)) = chosen {
            let weight = if strategy == Strategy::WeightedRoundRobin { seat.node.member.weight } else { 1.0 };
            seat.give(index, &job.job_type, UNKNOWN_DURATION, weight);
        }
    }
}

fn cost(strategy: Strategy, seat: &Seat, job: &Candidate, random: &mut SmallRng) -> f64 {
    match strategy {
        Strategy::Adaptive | Strategy::RoundRobin | Strategy::WeightedRoundRobin | Strategy::SharedQueue => {
            0.0
        }
        Strategy::Random => random.random(),
        Strategy::LeastConnections => seat.jobs(),
        // Handler time times the jobs in hand, as in "least time" balancers. By time alone, every
        // job would go to one node until its next report. An untimed node is tried while it has slots.
        Strategy::FastestResponse => match seat.row(&job.job_type).filter(|row| row.pace.samples > 0.0) {
            Some(row) => row.pace.mean * (seat.jobs() + 1.0),
            None if seat.free_slots() >= 1.0 => 0.0,
            None => UNKNOWN_DURATION * (seat.jobs() + 1.0),
        },
        // Rendezvous hashing: an instance keeps its node, and a change of nodes moves few instances.
        Strategy::Hash => {
            let mut hasher = DefaultHasher::new();
            (job.instance, seat.node.member.id).hash(&mut hasher);
            hasher.finish() as f64
        }
    }
}
