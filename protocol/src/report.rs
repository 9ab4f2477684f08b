//! What a node tells the dispatchers about its load. Times are seconds.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{LoadClass, LoadReading, NodeId, TypePattern, TypePatterns};

/// It describes the whole node, so any one report makes up for earlier ones that were lost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LoadReport {
    pub node: NodeId,
    /// Ascends, so that a late report never replaces a newer one.
    pub sequence: u64,
    /// False while the node drains, or is cut off from its queue or the database.
    pub accepting: bool,
    /// How many leases have arrived or were given up. Any others are on their way.
    pub received: i64,
    /// How long ago the first batch of jobs since the previous report arrived.
    pub received_ago: f64,
    /// Results that wait for their commit.
    pub committing: u32,
    pub reading: LoadReading,
    pub load: f64,
    pub class: LoadClass,
    /// How long jobs have waited with none of them starting.
    pub stalled: f64,
    /// How many times slower than measured the node seems, going by the ages of its running jobs.
    pub drag: f64,
    pub totals: Totals,
    pub types: Vec<TypeReport>,
    #[serde(default)]
    pub limits: Vec<Limit>,
    #[serde(default)]
    pub paused: Vec<PausedType>,
}

/// A job type whose handler is unavailable. The report has a limit for it too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PausedType {
    pub job_type: Arc<str>,
    /// How long the outage has lasted.
    pub seconds: f64,
    pub cause: String,
}

/// The most jobs that a node runs at once of the types that match, all together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub types: TypePattern,
    pub jobs: u32,
}

impl LoadReport {
    pub fn queued(&self) -> u32 {
        self.types.iter().fold(0, |sum, of_type| sum.saturating_add(of_type.queued))
    }

    pub fn running(&self) -> u32 {
        self.types.iter().fold(0, |sum, of_type| sum.saturating_add(of_type.running))
    }
}

/// Counts since the node started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub completed: u64,
    pub failed: u64,
    pub pushed_back: u64,
    #[serde(default)]
    pub kept: u64,
}

/// The part of a report that is about one job type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TypeReport {
    pub job_type: Arc<str>,
    pub queued: u32,
    /// The queued jobs that are below the hop limit, and so on offer if the node is heavy.
    pub movable: u32,
    pub running: u32,
    /// Time since a job of the type last ended.
    pub idle: f64,
    pub pace: Timing,
    /// Results that wait for their commit, and whose next jobs the node has offered to keep.
    #[serde(default)]
    pub reserved: u32,
}

impl TypeReport {
    /// The jobs that have a slot, or will want one.
    pub fn held(&self) -> usize {
        self.queued as usize + self.running as usize + self.reserved as usize
    }
}

/// How long a job type takes on a node. Only attempts that succeeded are timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// How many timings the figures rest on.
    pub samples: f64,
    pub mean: f64,
    /// Speeds are compared by logarithms, in which a few long jobs don't drown the rest.
    pub log_mean: f64,
    pub log_variance: f64,
    /// The share of recent attempts that failed.
    pub failure_rate: f64,
    /// The last attempt went much better than these figures would have it.
    pub improving: bool,
}

/// What a node said of itself when it joined, and the count of jobs placed on it since.
#[derive(Clone, Debug)]
pub struct Member {
    pub id: NodeId,
    pub slots: u32,
    pub weight: f64,
    pub serves: TypePatterns,
    pub placed: i64,
}
