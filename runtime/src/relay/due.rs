//! What a turn reads from a tenant's queues.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use weir_protocol::Tenant;
use weir_store::Connection;
use weir_store::parked::Row;
use weir_store::relay::{Cursors, OrderingKey};

use super::parking::{Failed, Source};
use crate::commit::Request;
use crate::repository::Repository;

/// Where to read, and how much.
pub(super) struct Scan<'a> {
    pub repository: &'a Repository,
    pub connection: &'a Connection,
    pub tenant: &'a Tenant,
    pub cursors: Cursors,
    pub page: i64,
    /// Rows not to read again: those in the committer, and those that pause after a failure.
    pub taken: &'a HashSet<Row>,
    /// The ordering keys of the rows that pause.
    pub paused_keys: &'a HashSet<OrderingKey>,
}

/// What one queue holds.
#[derive(Default)]
pub(super) struct Due {
    pub requests: Vec<(Source, Request)>,
    /// When it has more: at once after a full page.
    pub again_in: Option<Duration>,
    pub unreadable: Vec<Failed>,
    /// Rows that are past a limit, or behind a parked one.
    pub refused: Vec<Failed>,
}

impl Scan<'_> {
    /// Reading as many more rows as are taken leaves a full page of the others.
    pub(super) fn limit(&self) -> i64 {
        self.page + self.taken.len() as i64
    }

    pub(super) fn taken_from_outbox(&self) -> Vec<i64> {
        self.taken.iter().filter_map(|row| if let Row::Outbox(id) = row { Some(*id) } else { None }).collect()
    }
}

impl Due {
    pub(super) fn look_again_at(&mut self, time: Timestamp, now: Timestamp) {
        let delay = time.duration_since(now).try_into().unwrap_or_default();
        self.again_in = Some(self.again_in.map_or(delay, |known| known.min(delay)));
    }
}
