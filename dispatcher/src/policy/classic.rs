//! The baseline strategies. None takes a job back, and all but the shared queue place it at once.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rand::RngExt;
use rand::rngs::SmallRng;

use super::capacity::NodeCapacity;
use super::speed::UNKNOWN_DURATION;
use super::{Candidate, Strategy};

/// How many more jobs the strategy would give the node.
fn room(strategy: Strategy, capacity: &NodeCapacity, job_type: &str) -> usize {
    let room = if strategy == Strategy::SharedQueue { capacity.free_slots() as usize } else { usize::MAX };
    room.min(capacity.allowance(job_type))
}

pub(super) fn demand(strategy: Strategy, nodes: &[NodeCapacity], job_type: &str) -> usize {
    let serving = nodes.iter().filter(|capacity| capacity.node.member.serves.matches(job_type));
    serving.map(|capacity| room(strategy, capacity, job_type)).fold(0, usize::saturating_add)
}

pub(super) fn assign(
    strategy: Strategy,
    nodes: &mut [NodeCapacity],
    candidates: &[Candidate],
    random: &mut SmallRng,
) {
    let mut serving: HashMap<&str, Vec<bool>> = HashMap::new();
    for (index, job) in candidates.iter().enumerate() {
        let serves = (serving.entry(&job.job_type)).or_insert_with(|| {
            nodes.iter().map(|capacity| capacity.node.member.serves.matches(&job.job_type)).collect()
        });
        // The lowest cost wins, and equals take turns.
        let chosen = (nodes.iter_mut().zip(serves))
            .filter(|(capacity, serves)| **serves && room(strategy, capacity, &job.job_type) > 0)
            .map(|(capacity, _)| (cost(strategy, capacity, job, random), capacity))
            .min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.node.turn.total_cmp(&b.1.node.turn)));
        if let Some((_, capacity)) = chosen {
            let weight =
                if strategy == Strategy::WeightedRoundRobin { capacity.node.member.weight } else { 1.0 };
            capacity.give(index, &job.job_type, UNKNOWN_DURATION, weight);
        }
    }
}

fn cost(strategy: Strategy, capacity: &NodeCapacity, job: &Candidate, random: &mut SmallRng) -> f64 {
    match strategy {
        Strategy::Adaptive | Strategy::RoundRobin | Strategy::WeightedRoundRobin | Strategy::SharedQueue => {
            0.0
        }
        Strategy::Random => random.random(),
        Strategy::LeastConnections => capacity.jobs(),
        // Handler time times the jobs in hand, as in "least time" balancers. By time alone, every
        // job would go to one node until its next report. An untimed node is tried while it has slots.
        Strategy::FastestResponse => match capacity.row(&job.job_type).filter(|row| row.pace.samples > 0.0) {
            Some(row) => row.pace.mean * (capacity.jobs() + 1.0),
            None if capacity.free_slots() >= 1.0 => 0.0,
            None => UNKNOWN_DURATION * (capacity.jobs() + 1.0),
        },
        // Rendezvous hashing: an instance keeps its node, and a change of nodes moves few instances.
        Strategy::Hash => {
            let mut hasher = DefaultHasher::new();
            (job.instance, capacity.node.member.id).hash(&mut hasher);
            hasher.finish() as f64
        }
    }
}
