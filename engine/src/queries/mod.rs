//! Reads saved state without changing it.

mod executions;
mod inspect;
mod job_input;
mod work;

pub use self::{executions::*, inspect::*, job_input::*, work::*};
