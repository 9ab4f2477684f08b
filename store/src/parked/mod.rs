//! What can't be read or committed is parked: its row leaves its queue, and an instance shows an
//! incident for it. Retrying the incident puts the instance's parked rows back in their order.
//!
//! The engine knows nothing of such an incident, since the instance's state may be the very thing that
//! can't be read or written. An instance has at most one, and it changes under the instance's lock.

mod incidents;
mod rows;

pub use incidents::{Cause, Raised, incidents, is_parked_incident};
pub use rows::{Parked, Row, STAND_IN_KEY, ToPark};
pub(crate) use rows::{release, settle, unpark};
