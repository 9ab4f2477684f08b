//! The group commit, the one path by which instances change: whatever is waiting is committed together.

mod batch;
mod committer;
mod keeping;
mod locks;
mod metrics;
mod request;
mod slow;
mod steps;

pub(crate) use batch::commit_alone;
pub use committer::{Committer, OnOutage, Round};
pub use keeping::{KeepOffer, KeepRule, KeptJob, Snapshot};
pub use request::{Accepted, Action, NewInstance, Reply, Request};
