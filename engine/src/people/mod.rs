//! What people do with open tasks.

pub mod handover;
pub mod open;
pub mod signers;
