//! What a turn reads from a tenant's queues.

use std::collections::HashSet;
use std::time::Duration;

use diesel_async::AsyncPgConnection;
use jiff::Timestamp;

use super::Line;
use super::cursors::Cursors;
use crate::parked::{Failed, Owner, Row};
use crate::{Request, Store, Tenant};

/// Where to read, and how much.
pub(super) struct Scan<'a> {
    pub store: &'a Store,
    pub connection: &'a AsyncPgConnection,
    pub tenant: &'a Tenant,
    pub cursors: Cursors,
    pub page: i64,
    /// Rows not to read again: those in the committer, and those that pause after a failure.
    pub taken: &'a HashSet<Row>,
    /// The lines of the rows that pause.
    pub paused_lines: &'a HashSet<Line>,
}

/// The row behind a request, and what is needed to park it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub row: Row,
    pub owner: Owner,
    pub line: Option<Line>,
    /// What an incident calls it, such as "a timer".
    pub what: &'static str,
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

impl Source {
    pub(super) fn failed(self, verb: &str, cause: impl std::fmt::Display) -> Failed {
        Failed {
            row: self.row,
            owner: self.owner,
            line: self.line,
            cause: format!("{} {verb}: {cause}", self.what),
        }
    }
}

impl Due {
    pub(super) fn look_again_at(&mut self, time: Timestamp, now: Timestamp) {
        let delay = time.duration_since(now).try_into().unwrap_or_default();
        self.again_in = Some(self.again_in.map_or(delay, |known| known.min(delay)));
    }
}
