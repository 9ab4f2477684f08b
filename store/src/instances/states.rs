//! The saved states of instances: a head for each, and the parts beside it.

use jiff::Timestamp;
use weir_engine::{InstanceId, PartId};
use weir_protocol::DefinitionId;

use crate::Result;
use crate::sql::{Connection, sql};

pub struct StateRow {
    pub id: InstanceId,
    pub definition: DefinitionId,
    pub started_at: Timestamp,
    pub head: Vec<u8>,
}

async fn fetch(
    connection: &Connection,
    statement: &'static str,
    ids: &[InstanceId],
) -> Result<Vec<StateRow>> {
    let rows = sql(statement).column(ids, |id| id.0).rows_if_any(connection).await?;
    let state = |(id, definition, started_at, head)| StateRow {
        id: InstanceId(id),
        definition: DefinitionId(definition),
        started_at,
        head,
    };
    Ok(rows.into_iter().map(state).collect())
}

/// A row with an empty head for each running instance whose row is gone.
macro_rules! lost_states {
    () => {
        "SELECT id, definition_id, started_at, ''::bytea FROM instances i
         WHERE id = ANY($1) AND coalesce(ended_at, 'infinity') = 'infinity'
           AND NOT EXISTS (SELECT FROM instance_states WHERE id = i.id OFFSET 0)"
    };
}

/// Gives running instances whose state is gone a row to lock, so that they can have an incident and be
/// cancelled. Returns those instances.
pub async fn replace_lost(connection: &Connection, ids: &[InstanceId]) -> Result<Vec<InstanceId>> {
    let lost: Vec<i64> = sql(concat!(
        "WITH lost AS (",
        lost_states!(),
        "), replaced AS (
            INSERT INTO instance_states (id, definition_id, started_at, head) SELECT * FROM lost ORDER BY id
            ON CONFLICT DO NOTHING)
        SELECT id FROM lost"
    ))
    .column(ids, |id| id.0)
    .rows_if_any(connection)
    .await?;
    Ok(lost.into_iter().map(InstanceId).collect())
}

/// Locks and loads those of the instances that nobody else has locked.
pub async fn lock(connection: &Connection, ids: &[InstanceId]) -> Result<Vec<StateRow>> {
    const LOCK: &str = "
        SELECT id, definition_id, started_at, head FROM instance_states
        WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED";
    fetch(connection, LOCK, ids).await
}

pub async fn load(connection: &Connection, ids: &[InstanceId]) -> Result<Vec<StateRow>> {
    const LOAD: &str = "SELECT id, definition_id, started_at, head FROM instance_states WHERE id = ANY($1)";
    let mut rows = fetch(connection, LOAD, ids).await?;
    if rows.len() < ids.len() {
        rows.extend(fetch(connection, lost_states!(), ids).await?);
    }
    Ok(rows)
}

/// Those of the instances that have a state, locked or not.
pub async fn existing(connection: &Connection, ids: &[InstanceId]) -> Result<Vec<InstanceId>> {
    let found = sql("SELECT id FROM instance_states WHERE id = ANY($1)").column(ids, |id| id.0);
    Ok(found.rows_if_any(connection).await?.into_iter().map(InstanceId).collect())
}

/// The content of each part, or `None` if it is gone.
pub async fn parts(connection: &Connection, wanted: &[(InstanceId, PartId)]) -> Result<Vec<Option<Vec<u8>>>> {
    sql("
        SELECT (SELECT content FROM instance_parts p WHERE (p.instance_id, p.id) = (w.instance_id, w.id))
        FROM unnest($1, $2) WITH ORDINALITY AS w(instance_id, id, place) ORDER BY place")
    .columns(wanted, |(instance, part)| (instance.0, part.0))
    .rows(connection)
    .await
}

/// Keeps Postgres from ending a transaction as idle.
pub async fn keep_alive(connection: &Connection) -> Result<()> {
    sql("SELECT").execute(connection).await.map(drop)
}
