//! How far the ids of a queue table are final.
//!
//! Behind a long transaction Postgres keeps every deleted row, and a scan from the front of a queue
//! passes them all. A reader can start after them instead, once it knows that no row will appear there.

use std::time::Duration;

use crate::Result;
use crate::sql::{Connection, sql};

pub struct Watermark {
    table: &'static str,
    settled: i64,
    /// The last id that had been given out at the previous look, and who was writing to the table then.
    candidate: (i64, Vec<String>),
}

impl Watermark {
    pub fn of(table: &'static str) -> Self {
        Self { table, settled: 0, candidate: (0, Vec::new()) }
    }

    /// Returns an id up to which every row is committed by now, or never will be.
    pub async fn advance(&mut self, connection: &Connection) -> Result<i64> {
        let last: i64 = sql("SELECT coalesce(pg_sequence_last_value(($1 || '_id_seq')::regclass), 0)")
            .bind(self.table)
            .row(connection)
            .await?;
        // Ids only go back if a standby was promoted that had not seen the last ones.
        if last < self.candidate.0 {
            *self = Self::of(self.table);
        }
        if last == self.settled {
            return Ok(last);
        }
        // A writer has this lock from before it draws an id until its rows are visible.
        let writers: Vec<String> = sql("
            SELECT virtualtransaction FROM pg_locks
            WHERE relation = $1::regclass AND mode = 'RowExclusiveLock'
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
        .bind(self.table)
        .rows(connection)
        .await?;
        if !self.candidate.1.iter().any(|earlier| writers.contains(earlier)) {
            self.settled = if writers.is_empty() { last } else { self.candidate.0 };
            self.candidate = (last, writers);
        }
        Ok(self.settled)
    }
}

/// Where the next scan of a queue can start, given the first row that a scan has found and what was
/// settled before that scan began.
pub(crate) fn next_cursor(first: Option<i64>, settled: i64) -> i64 {
    first.unwrap_or(i64::MAX).min(settled + 1)
}

/// A query for the tenants that have rows in a table, at one index descent for each.
macro_rules! tenants_in {
    ($table:literal, $condition:literal) => {
        concat!(
            "(WITH RECURSIVE found AS ((SELECT tenant FROM ",
            $table,
            " WHERE ",
            $condition,
            " ORDER BY tenant LIMIT 1) UNION ALL SELECT following.* FROM found, LATERAL (SELECT tenant FROM ",
            $table,
            " WHERE tenant > found.tenant AND ",
            $condition,
            " ORDER BY tenant LIMIT 1) following) SELECT tenant COLLATE \"C\" FROM found)"
        )
    };
}
pub(crate) use tenants_in;

/// A scan may also be slow because Postgres hung for a while, so the pause after it has a limit.
pub const LONGEST_SCAN_PAUSE: Duration = Duration::from_secs(5);

/// The pause after a scan that has to pass all dead rows. It keeps such scans to a twentieth of the time.
pub fn pause_after_scan(took: Duration) -> Duration {
    took * 20
}
