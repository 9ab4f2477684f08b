//! The one path by which instances change: whatever is waiting is committed together.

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

mod committer;
mod fences;
pub(crate) mod idempotency;
mod news;
mod rank;
mod request;
mod retry_parked;
mod tally;
mod transaction;
mod unreadable;
mod write_events;
mod write_external;
mod write_feed;
mod write_instances;
mod write_outbox;
mod write_parked;
mod write_search;
mod write_waits;
mod writes;

pub use committer::{Committer, OnOutage, Round};
pub use idempotency::IdempotencyKey;
pub use news::{News, Queue};
pub(crate) use rank::AGEING_STEP_MICROS;
pub(crate) use request::Fence;
pub use request::{Accepted, Action, CommitError, NewInstance, Refusal, Reply, Request};
pub(crate) use tally::record_incident;
pub(crate) use transaction::commit_alone;
pub(crate) use write_feed::{EventSubject, append_events, incident_closed, incident_raised};
