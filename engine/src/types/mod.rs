//! What goes into the engine and what comes out of it.

mod actor;
mod command;
mod correlation;
mod effects;
mod error;
mod ids;
mod view;

pub use self::{actor::*, command::*, correlation::*, effects::*, error::*, ids::*, view::*};
