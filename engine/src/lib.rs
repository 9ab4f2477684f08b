//! BPMN semantics as a pure function of model, state, command and time.
//!
//! The caller keeps an instance's state as opaque bytes: a head that every step rewrites, and
//! numbered parts that a step asks for only when it needs them.

mod command;
mod correlation;
mod effects;
mod ids;
mod view;

use std::collections::BTreeMap;

pub use bpmn_defs::{Json, Variables};
use bpmn_defs::{NodeIndex, Process};
use jiff::Timestamp;

pub use command::*;
pub use correlation::*;
pub use effects::*;
pub use ids::*;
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
    _process: &Process,
    _id: InstanceId,
    _start: &Start,
    _now: Timestamp,
) -> Result<Step, Rejection> {
    todo!()
}

/// Applies commands in order. Each has a verdict, and a rejected one changes nothing.
pub fn step(
    _process: &Process,
    _saved: &Saved,
    _commands: &[&Command],
    _now: Timestamp,
) -> Result<(Step, Vec<Verdict>), LoadError> {
    todo!()
}

/// The instance as its users see it at `now`.
pub fn view(_process: &Process, _saved: &Saved, _now: Timestamp) -> Result<View, LoadError> {
    todo!()
}

/// Visits that have begun and not ended, in id order, from those above `after`.
pub fn active_visits(
    _process: &Process,
    _saved: &Saved,
    _after: Option<VisitId>,
    _limit: usize,
) -> Result<Vec<Visit>, LoadError> {
    todo!()
}

/// What each job's handler is given, or `None` for a job that no longer exists.
pub fn job_inputs(
    _process: &Process,
    _saved: &Saved,
    _jobs: &[JobId],
) -> Result<Vec<Option<JobInput>>, LoadError> {
    todo!()
}

/// The events that start instances of a process deployed at `deployed_at`.
pub fn start_events(_process: &Process, _deployed_at: Timestamp) -> Result<Vec<StartEvent>, Rejection> {
    todo!()
}

/// When the timer start event that was due at `fired` is due next, if ever.
pub fn next_start_timer(
    _process: &Process,
    _node: NodeIndex,
    _deployed_at: Timestamp,
    _fired: Timestamp,
    _now: Timestamp,
) -> Option<Timestamp> {
    todo!()
}

/// The conditional start events whose conditions hold for these variables.
pub fn started_by_condition(_process: &Process, _variables: &Variables, _now: Timestamp) -> Vec<NodeIndex> {
    todo!()
}
