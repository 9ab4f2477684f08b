//! The statements of a group commit: the fences that it uses up, and all that it writes.

/// The statement for `writes::delete`.
macro_rules! delete_from {
    ($table:literal) => {
        concat!(
            "DELETE FROM ",
            $table,
            " t USING (SELECT unnest($1), unnest($2)) AS d(instance_id, id)
            WHERE t.instance_id = ANY(ARRAY[d.instance_id]) AND t.id = d.id"
        )
    };
}

mod fences;
mod transaction;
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
pub use transaction::Transaction;
pub use unreadable::{cancel_by_tables, cancels};
pub use writes::{Comment, Stepped, Writes};
