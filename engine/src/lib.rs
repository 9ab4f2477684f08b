//! BPMN semantics as a pure function of model, state, command and time.
//!
//! The caller keeps an instance's state as opaque bytes: a head that every step rewrites, and
//! numbered parts that a step asks for only when it needs them.

mod actor;
mod budget;
mod command;
mod correlation;
mod effects;
mod elements;
mod executions;
mod external;
mod ids;
mod inspect;
mod job_input;
mod ledger;
pub mod limits;
mod moves;
mod people;
mod recovery;
mod run;
mod start_events;
mod state;
mod text;
mod view;

use std::collections::BTreeMap;

use bpmn_defs::Process;
pub use bpmn_defs::{Json, ObjectType, ValueType, Variables};
use jiff::Timestamp;

pub use actor::*;
pub use budget::*;
pub use command::*;
pub use correlation::*;
pub use effects::*;
pub use executions::*;
pub use external::*;
pub use ids::*;
pub use inspect::*;
pub use job_input::*;
pub use moves::targets::*;
pub use people::reading::*;
pub use recovery::*;
pub use start_events::*;
pub use view::*;

/// An instance's saved state, with those of its parts that the caller has loaded.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    pub head: Vec<u8>,
    pub parts: BTreeMap<PartId, Vec<u8>>,
}

/// Why saved state could not be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// Load these parts and call again.
    #[error("parts {0:?} of the instance's state are not loaded")]
    Missing(Vec<PartId>),
    #[error("the instance's state can't be read: {0}")]
    Corrupt(String),
}

/// Creates an instance and runs it to its first waits.
pub fn start(
    process: &Process,
    identity: Identity,
    start: &Start,
    now: Timestamp,
) -> Result<Step, Rejection> {
    StepBudget::default().start(process, identity, start, now)
}

/// Applies commands in order. Each has a verdict, and a rejected one changes nothing.
pub fn step(
    process: &Process,
    saved: &Saved,
    commands: &[&Command],
    now: Timestamp,
) -> Result<(Step, Vec<Verdict>), LoadError> {
    StepBudget::default().step(process, saved, commands, now)
}
