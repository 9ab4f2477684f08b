//! Instances: their states, their history, what they wait for, and searches of all these.
//!
//! The commits that change an instance also write these tables, so a query sees every command that was
//! answered before it.

mod calls;
mod comments;
mod history;
mod open_work;
mod rows;
pub mod search;
pub mod states;
pub mod trees;
mod visits;
mod waits;

pub use calls::Called;
pub use comments::CommentRow;
pub use history::ended_visits;
pub use open_work::OpenWork;
pub(crate) use rows::{FIRST_PARKED_INCIDENT, state_name};
pub use rows::{InstanceRow, Summary, row, summaries};
pub use visits::{FoundVisit, VisitFilter};
pub use waits::{IncidentRow, Party, TaskFilter, TaskRow};
