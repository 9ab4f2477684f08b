//! Which node gets which job. No I/O and no clock, so simulations drive it as the dispatcher does.
//! Times are seconds.

mod adaptive;
mod capacity;
mod classic;
mod keeping;
mod passing;
mod speed;
mod strategy;

use std::collections::BTreeMap;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use weir_protocol::{ADVICE_LIFETIME, KeepAdvice, LoadReport, LoadScale, Member, NodeId, QueueCursors};

use capacity::NodeCapacity;
pub use passing::Pass;
use passing::Passing;
pub use strategy::Strategy;

/// Nodes report at least once a second. One that has missed two reports gets no jobs.
const SILENCE: f64 = 2.5;
/// The most jobs of one type that a round looks at.
const ROUND_LIMIT: usize = 4096;

/// A round trip that takes longer is due to a sick node, and not to the network.
const LONGEST_TRIP: f64 = 0.25;
/// Advice on keeping jobs is worked out no more often than this.
const ADVICE_PAUSE: f64 = 0.02;

/// A job that waits for a node.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub job_type: Arc<str>,
    pub instance: i64,
    pub attempt: u32,
}

/// Jobs for one node. It holds only while the node's count of placements is still `placed`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub node: NodeId,
    pub placed: i64,
    /// Indexes into the candidates.
    pub jobs: Vec<usize>,
}

/// Asks a heavy node for its waiting jobs of a type, except for `keep` of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recall {
    pub node: NodeId,
    pub job_type: Arc<str>,
    pub keep: u32,
}

/// What a dispatcher knows of one node.
struct Node {
    member: Member,
    report: LoadReport,
    heard: f64,
    /// Advances by 1/weight with each job. Between equals, the lowest goes first.
    turn: f64,
    /// The expected duration of the jobs last placed, which stands for all that are on their way.
    last_cost: f64,
    probed: f64,
    recalled: f64,
    /// A count of placements that no report has covered yet, and when it was reached.
    awaited: Option<(i64, f64)>,
    /// Jobs on their way that count against a limit: the count of placements with each, and its type.
    limited: Vec<(i64, Arc<str>)>,
    /// The last advice that it was sent, and when.
    advised: (KeepAdvice, f64),
}

/// A dispatcher's table of the nodes that are up.
pub struct Cluster {
    pub strategy: Strategy,
    pub scale: LoadScale,
    /// Whether nodes keep their instances' next jobs, and so need advice.
    pub keeps_jobs: bool,
    pub pushes_back: bool,
    nodes: BTreeMap<NodeId, Node>,
    /// The turn of the latest placement. No node lags behind it, or it could save up turns.
    turn: f64,
    /// The usual time that a batch of jobs and the report of its arrival take together.
    trip: f64,
    advised: f64,
    random: SmallRng,
}

impl Cluster {
    pub fn new(seed: u64) -> Self {
        Self {
            strategy: Strategy::default(),
            scale: LoadScale::default(),
            keeps_jobs: true,
            pushes_back: true,
            nodes: BTreeMap::new(),
            advised: f64::NEG_INFINITY,
            turn: 0.0,
            trip: 0.0,
            random: SmallRng::seed_from_u64(seed),
        }
    }

    /// Makes these the nodes, keeping what is known of those that stay.
    pub fn set_members(&mut self, members: impl IntoIterator<Item = Member>) {
        let mut known = std::mem::take(&mut self.nodes);
        for member in members {
            let never = f64::NEG_INFINITY;
            let node = match known.remove(&member.id) {
                Some(node) => Node { member, ..node },
                None => Node {
                    member,
                    report: LoadReport::default(),
                    heard: never,
                    turn: 0.0,
                    last_cost: speed::UNKNOWN_DURATION,
                    probed: never,
                    recalled: never,
                    awaited: None,
                    limited: Vec::new(),
                    advised: (KeepAdvice::default(), never),
                },
            };
            self.nodes.insert(node.member.id, node);
        }
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn knows(&self, node: NodeId) -> bool {
        self.nodes.contains_key(&node)
    }

    pub fn serves(&self, job_type: &str) -> bool {
        self.nodes.values().any(|node| node.member.serves.matches(job_type))
    }

    /// Takes in a member's report, unless a newer one has come.
    pub fn observe(&mut self, report: LoadReport, now: f64) {
        let Some(node) = self.nodes.get_mut(&report.node) else { return };
        if report.sequence > node.report.sequence || now - node.heard > SILENCE {
            if let Some((_, since)) = node.awaited.take_if(|(placed, _)| report.received >= *placed) {
                self.trip +=
                    0.05 * ((now - since - report.received_ago).clamp(0.0, LONGEST_TRIP) - self.trip);
            }
            node.limited.retain(|(placed, _)| *placed > report.received);
            node.member.placed = node.member.placed.max(report.received);
            (node.report, node.heard) = (report, now);
        }
    }

    /// Takes in the database's count of the jobs placed on a node, by any dispatcher. Returns
    /// whether it has changed.
    pub fn set_placed(&mut self, node: NodeId, placed: i64) -> bool {
        let node = self.nodes.get_mut(&node);
        node.is_some_and(|node| std::mem::replace(&mut node.member.placed, placed) != placed)
    }

    /// For each type, how many of its first waiting jobs [`Self::assign`] could use.
    pub fn demand<'a>(&mut self, job_types: impl Iterator<Item = &'a str>, now: f64) -> Vec<usize> {
        let strategy = self.strategy;
        let nodes = self.capacities(now);
        job_types
            .map(|job_type| match strategy {
                Strategy::Adaptive => adaptive::demand(&nodes, job_type, now),
                _ => classic::demand(strategy, &nodes, job_type),
            })
            .map(|demand| demand.min(ROUND_LIMIT))
            .collect()
    }

    /// The candidates that are to go before others, because their types are much quicker.
    pub fn passing(&mut self, candidates: &[Candidate], now: f64) -> Vec<Pass> {
        let is_mixed = candidates.iter().any(|job| job.job_type != candidates[0].job_type);
        if self.strategy != Strategy::Adaptive || !is_mixed {
            return Vec::new();
        }
        Passing::new(&self.capacities(now), now).choose(candidates)
    }

    /// Chooses nodes for candidates, which come most urgent first. The others go on waiting.
    pub fn assign(&mut self, candidates: &[Candidate], now: f64) -> Vec<Assignment> {
        let (strategy, turn, mut random) = (self.strategy, self.turn, SmallRng::from_rng(&mut self.random));
        let mut nodes = self.capacities(now);
        match strategy {
            Strategy::Adaptive => adaptive::assign(&mut nodes, candidates, now),
            strategy => classic::assign(strategy, &mut nodes, candidates, &mut random),
        }
        let turn = nodes.iter().filter_map(|capacity| capacity.last_turn).fold(turn, f64::max);
        let assignments = nodes.into_iter().filter_map(|capacity| capacity.into_assignment(now)).collect();
        self.turn = turn;
        assignments
    }

    /// The waiting jobs of heavy nodes that others would finish sooner.
    pub fn recalls(&mut self, now: f64) -> Vec<Recall> {
        let is_on = self.strategy == Strategy::Adaptive && self.pushes_back;
        if !is_on || !self.nodes.values().any(|node| adaptive::offers(node, now)) {
            return Vec::new();
        }
        adaptive::recalls(&mut self.capacities(now), now)
    }

    /// The advice on keeping jobs that nodes should be sent now. `ready` has the queues in which jobs still wait.
    pub fn advice(&mut self, ready: &QueueCursors, now: f64) -> Vec<(NodeId, KeepAdvice)> {
        if !self.keeps_jobs || now - self.advised < ADVICE_PAUSE {
            return Vec::new();
        }
        self.advised = now;
        let nodes = self.capacities(now);
        let advice = keeping::advice(&nodes, ready, now);
        let if_due = |(NodeCapacity { node, .. }, advice): (NodeCapacity, KeepAdvice)| {
            let (last, sent) = &node.advised;
            let is_fading = advice != KeepAdvice::default() && now - sent >= ADVICE_LIFETIME / 4.0;
            (advice != *last || is_fading).then(|| {
                node.advised = (advice.clone(), now);
                (node.member.id, advice)
            })
        };
        nodes.into_iter().zip(advice).filter_map(if_due).collect()
    }

    fn capacities(&mut self, now: f64) -> Vec<NodeCapacity<'_>> {
        let available =
            self.nodes.values_mut().filter(|node| node.report.accepting && now - node.heard <= SILENCE);
        available.map(|node| NodeCapacity::new(node, self.scale, self.turn, self.trip)).collect()
    }
}

#[cfg(test)]
mod tests;
