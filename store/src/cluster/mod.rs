//! The nodes of a cluster, and which of them holds which job.

mod backlog;
mod frozen;
mod line;
mod membership;
mod nodes;
mod placing;
mod release;
mod settings;

pub use backlog::Backlog;
pub use membership::{Beat, Membership, NewNode};
pub use nodes::{NODE_TIMEOUT, NodeRow, NodeState};
pub use placing::{MemberRow, Placing, ReadyJob, Wanted};
pub use release::{Released, SUSPECT_RESCUES};
pub use settings::Balancing;
