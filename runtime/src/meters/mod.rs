//! The metrics of processes, and the limit on the names that become labels.

mod labels;
mod process;

pub use labels::{ByName, MOST_NAMES, OTHER, label};
pub(crate) use process::{ProcessMeters, record_incident};
