//! The messages, in MessagePack. Times in them are seconds.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{LoadClass, LoadReading, TypePattern};

/// A job that has been given back this often stays where it is placed next.
pub const HOP_LIMIT: u16 = 3;

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, rmp_serde::encode::Error> {
    rmp_serde::to_vec(message)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, rmp_serde::decode::Error> {
    rmp_serde::from_slice(bytes)
}

/// One incarnation of a node. A name that starts again gets a new id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NodeId(pub i64);

impl std::fmt::Display for NodeId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

/// From a dispatcher to one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// Jobs that the database now records as the node's, by ascending lease.
    Run(Vec<Batch>),
    /// Give back the unstarted jobs of this type, but for `keep`. Repeating it does no harm.
    Recall { job_type: Arc<str>, keep: u32 },
    /// Read your state and the settings from the database, and report.
    Refresh,
}

/// Jobs of one type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub job_type: Arc<str>,
    pub tickets: Vec<Ticket>,
}

/// The right to run one attempt of a job. Its variables stay in the database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub instance: i64,
    pub job: i64,
    pub attempt: u32,
    /// Counts the node's placements from 1, so that it can tell duplicates and gaps.
    pub lease: i64,
    /// Lowest runs first.
    pub rank: i64,
    /// How often the job was given back.
    pub hops: u16,
    /// How often a node died with it.
    pub rescues: u16,
    /// How long it had been ready when it was placed.
    pub waited: f32,
}

/// To every dispatcher. `N` is what the sender's commits have changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bulletin<N> {
    Node { report: Report, news: N },
    Dispatcher { sender: u64, news: N, cluster_changed: bool },
}

/// A node's whole table, so that any one report makes up for lost ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub node: NodeId,
    /// Ascends, so that a late report never replaces a newer one.
    pub sequence: u64,
    /// False while the node drains, or is cut off from its queue or the database.
    pub accepting: bool,
    /// How many leases have arrived or were given up. Any others are on their way.
    pub received: i64,
    /// How long ago the first order since the previous report arrived.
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
}

/// The most jobs that a node runs at once of the types that match, all together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub types: TypePattern,
    pub jobs: u32,
}

impl Report {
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
}

/// A node's row for one job type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TypeReport {
    pub job_type: Arc<str>,
    pub queued: u32,
    /// The queued jobs that are below the hop limit, and so on offer if the node is heavy.
    pub movable: u32,
    pub running: u32,
    /// Time since a job of the type last ended.
    pub idle: f64,
    pub pace: Pace,
}

/// How long a job type takes on a node. Only attempts that succeeded are timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn order() -> Order {
        let ticket =
            Ticket { instance: 1 << 40, job: 7, attempt: 1, lease: 9, rank: -5, ..Default::default() };
        Order::Run(vec![Batch { job_type: "mail".into(), tickets: vec![ticket; 100] }])
    }

    #[test]
    fn tickets_are_small_and_come_back_the_same() {
        let bytes = encode(&order()).unwrap();
        assert!(bytes.len() < 100 * 32, "{}", bytes.len());
        assert_eq!(decode::<Order>(&bytes).unwrap(), order());
    }

    #[test]
    fn cut_or_foreign_bytes_are_errors() {
        let bytes = encode(&order()).unwrap();
        assert!((0..bytes.len()).all(|length| decode::<Order>(&bytes[..length]).is_err()));
        assert!(decode::<Bulletin<()>>(&bytes).is_err());
        assert!(decode::<Order>(b"{\"Run\": []}").is_err());
        // Claims four billion batches.
        assert!(decode::<Order>(b"\x81\xa3Run\xdd\xff\xff\xff\xff").is_err());
    }
}
