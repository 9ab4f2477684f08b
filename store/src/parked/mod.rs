//! What can't be read or committed is parked: its row leaves its queue, and an instance shows an
//! incident for it. Retrying the incident puts the instance's parked rows back in their order.
//!
//! The engine knows nothing of such an incident, since the instance's state may be the very thing that
//! can't be read or written. An instance has at most one, and it changes under the instance's lock.

mod incidents;
mod rows;
mod stand_in;

pub(crate) use incidents::{FIRST_INCIDENT_ID, retried_incident};
pub(crate) use rows::{Failed, Owner, Parked, Row, release, settle, unpark};
pub(crate) use stand_in::{Subject, is_stand_in};
