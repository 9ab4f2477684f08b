//! Where the scans of a tenant's queues begin: past the dead rows that a long transaction keeps.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use weir_protocol::Tenant;

use crate::Result;
use crate::sql::{Connection, YEAR_ONE, sql};
use crate::watermark::{LONGEST_SCAN_PAUSE, next_cursor};

/// A timer is stored as due no earlier than its commit began. If that takes longer than this, the
/// timer may land behind the cursor, and waits for a scan from the very start.
const LONGEST_USUAL_COMMIT: SignedDuration = SignedDuration::from_secs(1);

/// Later timers are left to a later scan, since many cancelled ones may lie among them as dead rows.
pub const LOOK_AHEAD: Duration = LONGEST_SCAN_PAUSE.saturating_mul(2);

#[derive(Clone, Copy, Debug)]
pub struct Cursors {
    /// A due time and an instance. [`YEAR_ONE`] stands for all earlier times too.
    pub timers: (Timestamp, i64),
    pub urgent: i64,
    pub outbox: i64,
    pub unmatched: i64,
}

/// The ids up to which no further row can appear.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settled {
    pub outbox: i64,
    pub unmatched: i64,
}

/// The first rows of a tenant's queues.
pub struct QueueHeads {
    pub tenant: Tenant,
    pub cursors: Cursors,
    /// How soon the earliest of them is due: in an hour, if none is in sight.
    pub due_in: Duration,
}

impl Default for Cursors {
    fn default() -> Self {
        Self { timers: (YEAR_ONE, i64::MIN), urgent: i64::MIN, outbox: i64::MIN, unmatched: i64::MIN }
    }
}

impl Cursors {
    pub fn rewind_to(&mut self, other: Self) {
        self.timers = self.timers.min(other.timers);
        self.urgent = self.urgent.min(other.urgent);
        self.outbox = self.outbox.min(other.outbox);
        self.unmatched = self.unmatched.min(other.unmatched);
    }

    /// Looks for each tenant's first rows from these cursors on.
    pub async fn heads(
        self,
        connection: &Connection,
        tenants: &[Tenant],
        settled: Settled,
    ) -> Result<Vec<QueueHeads>> {
        type Id = Option<i64>;
        type Row = (String, Timestamp, Timestamp, Timestamp, Id, Id, Id, Id);
        let rows: Vec<Row> = sql("
            SELECT owner, now(), greatest(coalesce(timer.due_at, now() + interval '1 hour'), '0001-01-01Z'),
                   greatest(least(now() + interval '1 hour', (
                       SELECT due_at FROM start_events WHERE tenant = owner AND due_at IS NOT NULL AND parked_for IS NULL
                       ORDER BY due_at LIMIT 1)), now()),
                   timer.instance_id,
                   (SELECT id FROM outbox WHERE tenant = owner AND urgent AND id + 0 >= $4 AND parked_for IS NULL
                    ORDER BY id + 0 LIMIT 1),
                   (SELECT id FROM outbox WHERE tenant = owner AND NOT urgent AND id + 0 >= $5 AND parked_for IS NULL
                    ORDER BY id + 0 LIMIT 1),
                   (SELECT id FROM unmatched WHERE tenant = owner AND id >= $6 ORDER BY id LIMIT 1)
            FROM unnest($1) AS owner LEFT JOIN LATERAL (
                SELECT due_at, instance_id FROM timers
                WHERE tenant = owner AND parked_for IS NULL AND due_at < now() + make_interval(secs => $7)
                  AND (due_at, instance_id) >= (coalesce(nullif($2, '0001-01-01Z'), '-infinity'), $3)
                ORDER BY due_at, instance_id LIMIT 1) timer ON true")
        .column(tenants, Tenant::as_str)
        .bind(self.timers.0)
        .bind(self.timers.1)
        .bind(self.urgent)
        .bind(self.outbox)
        .bind(self.unmatched)
        .bind(LOOK_AHEAD.as_secs_f64())
        .rows_if_any(connection)
        .await?;
        let head = |(tenant, now, timer, start_timer, instance, urgent, outbox, unmatched): Row| {
            let cursors = Self {
                timers: (timer, instance.unwrap_or_default()).min((now - LONGEST_USUAL_COMMIT, 0)),
                urgent: next_cursor(urgent, settled.outbox),
                outbox: next_cursor(outbox, settled.outbox),
                unmatched: next_cursor(unmatched, settled.unmatched),
            };
            let due_at = if urgent.or(outbox).or(unmatched).is_some() { now } else { timer.min(start_timer) };
            let due_in = due_at.duration_since(now).try_into().unwrap_or_default();
            QueueHeads { tenant: Tenant(tenant.into()), cursors, due_in }
        };
        Ok(rows.into_iter().map(head).collect())
    }
}
