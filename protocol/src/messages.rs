//! The messages between dispatchers and nodes. On the wire they are MessagePack.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{KeepAdvice, LoadReport, Notification};

/// A job that has been given back this often stays where it is placed next.
pub const HOP_LIMIT: u16 = 3;

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, rmp_serde::encode::Error> {
    rmp_serde::to_vec(message)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, rmp_serde::decode::Error> {
    rmp_serde::from_slice(bytes)
}

/// From a dispatcher to one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NodeCommand {
    /// Jobs that the database now records as the node's, by ascending lease.
    Run(Vec<Batch>),
    /// Give back the unstarted jobs of this type, except for `keep` of them. Repeating it does no harm.
    Recall { job_type: Arc<str>, keep: u32 },
    /// Read your state and the settings from the database, and report.
    Refresh,
    /// It replaces the earlier advice.
    Advise(KeepAdvice),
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
    /// Counts the node's placements from 1, so that it can tell duplicates and gaps. A kept job has the lease
    /// of the job before it.
    pub lease: i64,
    /// Lowest runs first.
    pub rank: i64,
    /// How often the job was given back.
    pub hops: u16,
    /// How often a node died with it.
    pub rescues: u16,
    /// How many seconds it had been ready when it was placed.
    pub waited: f32,
}

/// To every dispatcher, with what the sender's commits have changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Broadcast {
    Node { report: LoadReport, notification: Notification },
    Dispatcher { sender: u64, notification: Notification, cluster_changed: bool },
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command() -> NodeCommand {
        let ticket =
            Ticket { instance: 1 << 40, job: 7, attempt: 1, lease: 9, rank: -5, ..Default::default() };
        NodeCommand::Run(vec![Batch { job_type: "mail".into(), tickets: vec![ticket; 100] }])
    }

    #[test]
    fn tickets_are_small_and_come_back_the_same() {
        let bytes = encode(&command()).unwrap();
        assert!(bytes.len() < 100 * 32, "{}", bytes.len());
        assert_eq!(decode::<NodeCommand>(&bytes).unwrap(), command());
    }

    #[test]
    fn cut_or_foreign_bytes_are_errors() {
        let bytes = encode(&command()).unwrap();
        assert!((0..bytes.len()).all(|length| decode::<NodeCommand>(&bytes[..length]).is_err()));
        assert!(decode::<Broadcast>(&bytes).is_err());
        assert!(decode::<NodeCommand>(b"{\"Run\": []}").is_err());
        // Claims four billion batches.
        assert!(decode::<NodeCommand>(b"\x81\xa3Run\xdd\xff\xff\xff\xff").is_err());
    }
}
