//! Moves that the model doesn't foresee: rollback, withdrawal and jump. Each is planned without
//! changing anything, so that it can be rejected or merely shown, and then carried out.

mod compensation;
mod concurrency;
mod cut;
pub mod jump;
mod layout;
mod path;
mod plan;
pub mod rollback;
mod source;
pub mod targets;
pub mod withdraw;

use crate::types::Rejection;

fn illegal(reason: impl Into<String>) -> Rejection {
    Rejection::Illegal(reason.into())
}
