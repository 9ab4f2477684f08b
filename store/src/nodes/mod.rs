//! The nodes of a cluster, and the settings by which they share its load.

pub(crate) mod balancing;
mod membership;
mod table;

pub use balancing::Balancing;
pub use membership::{Heartbeat, Membership, NewNode};
pub(crate) use table::served_patterns;
pub use table::{NODE_TIMEOUT, NodeRow, NodeState};
