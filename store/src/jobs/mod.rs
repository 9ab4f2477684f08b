//! Jobs that can run. The enum `job_state` says who has each: see its migration for the five states.

mod backlog;
mod leases;
mod list;
mod locks;
mod placement;
mod rank;
mod ready;
mod topics;

pub use backlog::Backlog;
pub use leases::{GivenBack, LeasedJob, Released, SUSPECT_RESCUES, still_leased};
pub use list::{JobFilter, JobRow, JobState, WorkScope, instances_with_work, list};
pub(crate) use locks::is_locked_by;
pub use locks::{Claim, Lock, Relock};
pub use placement::PlacementSession;
pub(crate) use rank::{AGEING_STEP_MICROS, rank};
pub use ready::{JobOrder, PageStart, Position, ReadyJob, peek};
