//! The validated, indexed form of a process. It knows no XML namespace and no vendor.

mod activity;
mod call;
mod cycles;
mod element;
mod event;
mod formula;
mod listener;
mod process;
mod user_task;

pub use activity::*;
pub use call::*;
pub(crate) use cycles::mark_back_flows;
pub use element::*;
pub use event::*;
pub use formula::*;
pub use listener::*;
pub use process::*;
pub use user_task::*;

/// The most characters in an id, a job type, or the name of a message or a signal.
pub const MAX_NAME_CHARS: usize = 255;
