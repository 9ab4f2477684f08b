//! Reading the outbox, in which instances leave their effects on other instances.

use weir_engine::{CallId, Sent};
use weir_protocol::{DefinitionId, Tenant};

use super::Cursors;
use crate::Result;
use crate::sql::{Connection, sql};

/// A page ends early once its bodies, or the variables of its signals, are this large.
pub const PAGE_BYTES: i64 = 32 << 20;
/// Other rows in a page with cancellations. Those go down a tree by a level per turn, and must gain on
/// the calls at its leaves.
const BESIDE_URGENT: i64 = 32;
/// Stands in the column `call` of a cleanup, so that it is known for one even if its body can't be read.
pub const CLEANUP: CallId = CallId(-3);

/// A row has a body, or is one receiver's share of a signal.
pub struct OutboxRow {
    pub id: i64,
    /// The sender of a body, or the receiver of a signal. A start by signal has none.
    pub instance: Option<i64>,
    /// The sender's, or the one that a signal starts.
    pub definition: Option<DefinitionId>,
    pub signal: Option<i64>,
    /// The subscription or the start event that a signal is for.
    pub receiver: Option<i64>,
    pub call: Option<i64>,
    pub is_urgent: bool,
    /// An error says why it can't be read.
    pub body: Result<Option<Sent>, String>,
}

/// The rows from the cursors on, except those that the relay has `taken`.
pub async fn read_outbox(
    connection: &Connection,
    tenant: &Tenant,
    cursors: Cursors,
    taken: &[i64],
    limit: i64,
) -> Result<Vec<OutboxRow>> {
    match read_page(connection, tenant, cursors, taken, limit, true).await {
        Err(error) if !error.is_unavailable() => {}
        read => return read,
    }
    // One value that Postgres can't return fails the whole statement.
    let mut rows = Vec::new();
    for row in read_page(connection, tenant, cursors, taken, limit, false).await? {
        match sql("SELECT body FROM outbox WHERE id = $1").bind(row.id).rows(connection).await {
            Ok(mut found) => rows.extend(found.pop().map(|body| OutboxRow { body: decode(body), ..row })),
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) => rows.push(OutboxRow { body: Err(error.to_string()), ..row }),
        }
    }
    Ok(rows)
}

/// No row goes before an urgent one that is older, even if those fill the page.
async fn read_page(
    connection: &Connection,
    tenant: &Tenant,
    cursors: Cursors,
    taken: &[i64],
    limit: i64,
    with_bodies: bool,
) -> Result<Vec<OutboxRow>> {
    type Id = Option<i64>;
    type Stored = (i64, Id, Option<i32>, Id, Id, Id, bool, Option<Vec<u8>>);
    let rows: Vec<Stored> = sql("
        WITH first AS MATERIALIZED (
            SELECT * FROM outbox
            WHERE tenant = $1 AND urgent AND id + 0 >= $2 AND parked_for IS NULL AND id NOT IN (SELECT unnest($4))
            ORDER BY id + 0 LIMIT $5),
        others AS (
            SELECT * FROM outbox
            WHERE tenant = $1 AND NOT urgent AND id + 0 >= $3 AND parked_for IS NULL AND id NOT IN (SELECT unnest($4))
              AND id + 0 < coalesce((SELECT max(id) FROM first HAVING count(*) = $5), 9223372036854775807)
            ORDER BY id + 0 LIMIT CASE WHEN EXISTS (SELECT FROM first) THEN $6 ELSE $5 END)
        SELECT id, instance_id, definition_id, signal_id, receiver, call, urgent, CASE WHEN $8 THEN body END FROM (
            SELECT *, sum(bytes) OVER (ORDER BY NOT urgent, id) - bytes AS before
            FROM (SELECT * FROM first UNION ALL SELECT * FROM others) page,
            LATERAL (SELECT coalesce(octet_length(body), 0) AS bytes) size
        ) sized WHERE before < $7 ORDER BY id")
    .bind(tenant.as_str())
    .bind(cursors.urgent)
    .bind(cursors.outbox)
    .bind(taken.to_vec())
    .bind(limit)
    .bind(BESIDE_URGENT)
    .bind(PAGE_BYTES)
    .bind(with_bodies)
    .rows(connection)
    .await?;
    let row = |(id, instance, definition, signal, receiver, call, is_urgent, body): Stored| {
        let (definition, body) = (definition.map(DefinitionId), decode(body));
        OutboxRow { id, instance, definition, signal, receiver, call, is_urgent, body }
    };
    Ok(rows.into_iter().map(row).collect())
}

fn decode(body: Option<Vec<u8>>) -> Result<Option<Sent>, String> {
    body.map(|body| rmp_serde::from_slice(&body)).transpose().map_err(|error| error.to_string())
}
