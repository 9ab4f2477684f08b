//! BPMN 2.0 XML read into a validated model, and its expression language.

mod json;
pub mod model;

pub use json::{Json, Variables};
pub use model::{NodeIndex, Process};
