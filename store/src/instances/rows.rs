//! The rows of the table `instances`, by their ids.

use std::collections::HashMap;

use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_engine::{InstanceId, Status};
use weir_protocol::DefinitionId;

use super::states::StateRow;
use crate::schema::instances;
use crate::sql::{Connection, sql};
use crate::{Result, Store};

/// A larger head is read on its own, so that it delays nobody else.
const LARGEST_SHARED_HEAD: i32 = 16 << 10;
/// Where the sequence `parked_incident_ids` begins, far above the ids that the engine gives out.
pub(crate) const FIRST_PARKED_INCIDENT: i64 = 1 << 62;

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = instances)]
pub struct InstanceRow {
    pub id: i64,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub parent_id: Option<i64>,
    pub priority: i32,
    pub business_key: Option<String>,
}

pub(crate) fn state_name(status: Status) -> &'static str {
    match status {
        Status::Active => "active",
        Status::Completed => "completed",
        Status::Cancelled => "cancelled",
    }
}

/// What the tables say of an instance, without its state.
#[derive(Clone)]
pub struct Summary {
    pub definition: DefinitionId,
    pub version: i32,
    pub status: Status,
    pub is_suspended: bool,
    pub business_key: Option<String>,
}

pub async fn row(connection: &mut Connection, id: InstanceId) -> Result<Option<InstanceRow>> {
    Ok(instances::table
        .find(id.0)
        .select(InstanceRow::as_select())
        .get_result(connection)
        .await
        .optional()?)
}

pub async fn summaries(connection: &Connection, ids: &[InstanceId]) -> Result<HashMap<InstanceId, Summary>> {
    let rows: Vec<(i64, i32, i32, String, Option<String>)> = sql("
        SELECT id, definition_id, (SELECT version FROM definitions WHERE id = definition_id), state, business_key
        FROM instances WHERE id = ANY($1)")
    .column(ids, |id| id.0)
    .rows_if_any(connection)
    .await?;
    let summary = |(id, definition, version, state, business_key): (_, _, _, String, _)| {
        let ended = [Status::Completed, Status::Cancelled].into_iter().find(|it| state_name(*it) == state);
        let (definition, status) = (DefinitionId(definition), ended.unwrap_or(Status::Active));
        (
            InstanceId(id),
            Summary { definition, version, status, is_suspended: state == "suspended", business_key },
        )
    };
    Ok(rows.into_iter().map(summary).collect())
}

impl Store {
    /// Each instance's row, with its state unless that is large or the instance has parked rows.
    pub async fn rows_with_small_states(
        &self,
        ids: Vec<InstanceId>,
    ) -> Result<Vec<Option<(InstanceRow, Option<StateRow>)>>> {
        type Row =
            (i64, Timestamp, Option<Timestamp>, Option<i64>, i32, Option<String>, i32, Option<Vec<u8>>);
        let connection = self.job_path().await?;
        let rows: Vec<Row> = sql("
            SELECT place - 1, started_at, ended_at, parent_id, priority, business_key, definition_id,
                   (SELECT head FROM instance_states WHERE id = i.id AND octet_length(head) <= $2
                      AND NOT EXISTS (SELECT FROM incidents WHERE instance_id = i.id AND id >= $3))
            FROM unnest($1) WITH ORDINALITY AS wanted(id, place) JOIN instances i ON i.id = ANY(ARRAY[wanted.id])")
        .column(&ids, |id| id.0)
        .bind(LARGEST_SHARED_HEAD)
        .bind(FIRST_PARKED_INCIDENT)
        .rows_if_any(&connection)
        .await?;
        let mut found: Vec<_> = ids.iter().map(|_| None).collect();
        for (place, started_at, ended_at, parent_id, priority, business_key, definition, head) in rows {
            let (id, definition) = (ids[place as usize], DefinitionId(definition));
            let row = InstanceRow { id: id.0, started_at, ended_at, parent_id, priority, business_key };
            found[place as usize] =
                Some((row, head.map(|head| StateRow { id, definition, started_at, head })));
        }
        Ok(found)
    }
}
