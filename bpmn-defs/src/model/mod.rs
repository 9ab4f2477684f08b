//! The validated, indexed form of a process.

/// A flow node's place among its process's flow nodes in document order. Stored state refers to
/// nodes by it, so the numbering is part of the storage format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct NodeIndex(pub u32);

/// One executable `<process>`.
#[derive(Debug)]
pub struct Process {
    /// The element's `id`.
    pub key: String,
    pub name: Option<String>,
    pub history_time_to_live_days: Option<u32>,
}
