//! BPMN semantics as a pure function of model, state, command and time.
//!
//! The caller keeps an instance's state as opaque bytes: a head that every step rewrites, and
//! numbered parts that a step asks for only when it needs them. Start reading at [`StepBudget::step`].
//!
//! Each folder uses only those before it: `types`, `state`, `run` with `elements`, `people`, `queries`, `moves`.

mod apply;
mod elements;
pub mod limits;
mod moves;
mod people;
mod queries;
mod recovery;
mod run;
mod start_events;
mod state;
mod step;
mod text;
mod types;

pub use bpmn_defs::{Json, ObjectType, ValueType, Variables};
pub use moves::targets::*;
pub use people::reading::*;
pub use queries::*;
pub use recovery::*;
pub use start_events::*;
pub use step::*;
pub use types::*;
