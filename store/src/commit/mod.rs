//! The statements of a group commit: the fences that it uses up, and all that it writes.

/// The statement for `writes::delete`.
macro_rules! delete_from {
    ($table:literal) => {
        concat!(
            "DELETE FROM ",
            $table,
            " t USING unnest($1, $2) AS d(instance_id, id) WHERE t.instance_id = ANY(ARRAY[d.instance_id]) AND t.id = d.id"
        )
    };
}

mod fences;
mod unreadable;
mod write_external;
mod write_feed;
mod write_instances;
mod write_messages;
mod write_outbox;
mod write_parked;
mod write_search;
mod write_waits;
mod writes;

pub use fences::{Fence, use_up_fences};
pub use unreadable::{cancel_by_tables, cancels};
pub use writes::{Comment, Stepped, Writes};

use crate::StoreError;

/// Why a transaction is rolled back.
#[derive(Debug, thiserror::Error)]
pub enum Rollback {
    #[error(transparent)]
    Failed(#[from] StoreError),
    #[error("the batch has to run again without some of its requests")]
    RunAgain,
}

impl From<diesel::result::Error> for Rollback {
    fn from(error: diesel::result::Error) -> Self {
        Self::Failed(error.into())
    }
}
