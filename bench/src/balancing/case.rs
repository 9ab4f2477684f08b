//! What the experiment compares, and under which conditions.

use clap::ValueEnum;
use serde::Serialize;
use weir_client::cluster::BalancingChange;

use super::workload::Shape;
use crate::measure::{cores, name};

/// A worker of speed 1 needs a task's nominal time for it.
const EQUAL: [f64; 3] = [1.0; 3];
const UNEQUAL: [f64; 3] = [1.0, 0.5, 0.25];
pub const SLOWDOWN: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Case {
    /// Equal nodes at 80% of capacity
    A,
    /// Node speeds 4:2:1 at 50% of capacity
    B50,
    /// Node speeds 4:2:1 at 80% of capacity
    B80,
    /// One of three nodes turns 10 times slower mid-run, at 55% of capacity
    C,
    /// All instances at once, on node speeds 4:2:1
    D,
    /// A node joins and another leaves, at 80% of capacity
    E,
    /// CPU-bound jobs on pinned workers, one of which shares its core with a hog
    F,
    /// A type of 10 ms beside one of 2 s, at 90% of capacity; the p99 is that of the quick type
    G,
    /// Bursts of 2 ms tasks on node speeds 4:2:1, and the fastest node stalls for 3 s
    H,
}

pub enum Event {
    SlowDown,
    Stall,
    Join,
    Leave,
}

impl Case {
    pub fn speeds(self) -> Vec<f64> {
        match self {
            Self::A | Self::C | Self::E | Self::G => EQUAL.into(),
            Self::B50 | Self::B80 | Self::D | Self::H => UNEQUAL.into(),
            Self::F => [0.5, 1.0, 1.0].into_iter().take(cores()).collect(),
        }
    }

    /// The speed of the slowest node, averaged over a run in which it gets an equal share of the jobs.
    pub fn slowest(self) -> f64 {
        match self {
            Self::C => 2.0 / (1.0 + SLOWDOWN),
            _ => self.speeds().into_iter().fold(1.0, f64::min),
        }
    }

    /// The work that arrives, as a share of what the nodes can do at first.
    pub fn load(self) -> f64 {
        match self {
            Self::A | Self::B80 | Self::E => 0.8,
            Self::B50 | Self::F => 0.5,
            Self::C => 0.55,
            Self::G => 0.9,
            Self::H => 0.25,
            Self::D => f64::INFINITY,
        }
    }

    /// The run's instances, given the experiment's number of them and its mean time of a task.
    pub fn shape(self, instances: usize, task_ms: f64) -> Shape {
        let usual = Shape { instances, task_ms, slow: None, burst: 1 };
        match self {
            // A node has one core where the others have four slots, and shares it with the servers.
            Self::F => Shape { task_ms: task_ms / 10.0, ..usual },
            Self::G => Shape { task_ms: task_ms / 4.0, slow: Some((4, task_ms * 50.0)), ..usual },
            // No strategy can save the jobs in the stalled node's slots, so those must be under one in a hundred.
            Self::H => Shape { instances: instances * 3, task_ms: task_ms / 20.0, burst: 50, ..usual },
            _ => usual,
        }
    }

    /// What happens as the instance with this index arrives.
    pub fn event(self, index: usize, instances: usize) -> Option<Event> {
        match self {
            Self::C if index == instances / 2 => Some(Event::SlowDown),
            Self::H if index == instances / 2 => Some(Event::Stall),
            Self::E if index == instances / 3 => Some(Event::Join),
            Self::E if index == instances * 2 / 3 => Some(Event::Leave),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    Adaptive,
    /// Adaptive without its oldest-first order
    AdaptiveUnordered,
    /// Adaptive without push-back
    AdaptiveNoPushBack,
    RoundRobin,
    WeightedRoundRobin,
    Random,
    LeastConnections,
    FastestResponse,
    Hash,
    SharedQueue,
}

impl Contender {
    /// Whether it gives every node an equal share, so that the slowest sets the pace of all.
    pub fn ignores_load(self) -> bool {
        matches!(self, Self::RoundRobin | Self::WeightedRoundRobin | Self::Random | Self::Hash)
    }

    pub fn settings(self) -> BalancingChange {
        let plain = |strategy| BalancingChange { strategy: name(&strategy), ..BalancingChange::default() };
        match self {
            Self::AdaptiveUnordered => BalancingChange { oldest_first: Some(false), ..plain(Self::Adaptive) },
            Self::AdaptiveNoPushBack => BalancingChange { push_back: Some(false), ..plain(Self::Adaptive) },
            strategy => plain(strategy),
        }
    }
}

pub fn description(case: Case) -> String {
    case.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string)).unwrap_or_default()
}
