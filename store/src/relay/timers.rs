//! Timers that are due by the database's clock. Times are clamped, since Postgres can hold some that Rust can't.

use jiff::Timestamp;
use weir_protocol::Tenant;

use super::cursors::{Cursors, LOOK_AHEAD};
use crate::Result;
use crate::sql::{Connection, sql};

/// An instance or a definition, a timer or a start event within it, the due time, and the present time.
type Due<Id> = Vec<(Id, Id, Timestamp, Timestamp)>;

/// The timers that are due come with the next one that isn't, which says how long to sleep.
pub async fn due_timers(
    connection: &Connection,
    tenant: &Tenant,
    cursors: Cursors,
    limit: i64,
) -> Result<Due<i64>> {
    sql("
        (SELECT instance_id, id, greatest(due_at, '0001-01-01Z'), now() FROM timers
         WHERE tenant = $1 AND parked_for IS NULL AND due_at <= now()
           AND (due_at, instance_id) >= (coalesce(nullif($2, '0001-01-01Z'), '-infinity'), $3)
         ORDER BY due_at, instance_id LIMIT $4)
        UNION ALL
        (SELECT instance_id, id, due_at, now() FROM timers
         WHERE tenant = $1 AND parked_for IS NULL AND due_at > now() AND due_at < now() + make_interval(secs => $5)
         ORDER BY due_at LIMIT 1)")
    .bind(tenant.as_str())
    .bind(cursors.timers.0)
    .bind(cursors.timers.1)
    .bind(limit)
    .bind(LOOK_AHEAD.as_secs_f64())
    .rows(connection)
    .await
}

/// The start events that are due within a minute, earliest first.
pub async fn due_start_timers(connection: &Connection, tenant: &Tenant, limit: i64) -> Result<Due<i32>> {
    sql("
        SELECT definition_id, node, greatest(due_at, '0001-01-01Z'), now() FROM start_events
        WHERE tenant = $1 AND parked_for IS NULL AND due_at <= now() + interval '1 minute' ORDER BY due_at LIMIT $2")
    .bind(tenant.as_str())
    .bind(limit)
    .rows(connection)
    .await
}
