//! What the store contributes to metrics.

mod census;
mod labels;
mod process;

pub use census::OpenWork;
pub use labels::{Admitted, MOST_NAMES, OTHER, label};
pub(crate) use process::ProcessMeters;
