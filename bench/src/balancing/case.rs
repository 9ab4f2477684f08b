//! What the experiment compares, and under which conditions.

use clap::ValueEnum;
use serde::Serialize;
use weir_client::cluster::BalancingChange;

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
}

pub enum Event {
    SlowDown,
    Join,
    Leave,
}

impl Case {
    pub fn speeds(self) -> Vec<f64> {
        match self {
            Self::A | Self::C | Self::E => EQUAL.into(),
            Self::B50 | Self::B80 | Self::D => UNEQUAL.into(),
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
            Self::D => f64::INFINITY,
        }
    }

    /// What happens as the instance with this index arrives.
    pub fn event(self, index: usize, instances: usize) -> Option<Event> {
        match self {
            Self::C if index == instances / 2 => Some(Event::SlowDown),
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
        let (strategy, oldest_first) = match self {
            Self::AdaptiveUnordered => (Self::Adaptive, Some(false)),
            strategy => (strategy, None),
        };
        BalancingChange { strategy: name(&strategy), oldest_first, ..BalancingChange::default() }
    }
}

pub fn description(case: Case) -> String {
    case.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string)).unwrap_or_default()
}
