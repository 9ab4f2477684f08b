//! BPMN 2.0 XML read into a validated model, and its expression language.

pub mod expr;
mod json;
pub mod model;
pub mod time;

pub use json::{Json, Variables};
pub use model::{NodeIndex, Process};
