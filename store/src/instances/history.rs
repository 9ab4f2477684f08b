//! The visits of one instance that have ended. Those that are still open are in its state.

use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_engine::{InstanceId, Status, Visit, VisitId};

use crate::paging::Paging;
use crate::schema::history;
use crate::sql::Connection;
use crate::{Result, StoreError};

#[derive(Queryable, Selectable)]
#[diesel(table_name = history)]
struct VisitRow {
    id: i64,
    started_at: Timestamp,
    ended_at: Timestamp,
    task_id: Option<i64>,
    cancelled: bool,
    element_id: String,
    node: Option<String>,
    person: Option<String>,
    rolled_back: bool,
    moved: Option<Vec<u8>>,
}

impl TryFrom<VisitRow> for Visit {
    type Error = StoreError;

    fn try_from(row: VisitRow) -> Result<Self> {
        Ok(Self {
            id: VisitId(row.id),
            element_id: row.element_id.into(),
            status: if row.cancelled { Status::Cancelled } else { Status::Completed },
            started_at: row.started_at,
            ended_at: Some(row.ended_at),
            node: row.node.map(Into::into),
            task: row.task_id.map(weir_engine::TaskId),
            user: row.person,
            rolled_back: row.rolled_back,
            moved: row.moved.map(|bytes| rmp_serde::from_slice(&bytes)).transpose()?,
        })
    }
}

/// In the order in which they began.
pub async fn ended_visits(
    connection: &mut Connection,
    instance: InstanceId,
    paging: Paging,
) -> Result<Vec<Visit>> {
    let rows = history::table
        .filter(history::instance_id.eq(instance.0).and(history::id.ge(paging.after.0)))
        .select(VisitRow::as_select())
        .order(history::id)
        .limit(paging.rows());
    rows.load(connection).await?.into_iter().map(VisitRow::try_into).collect()
}
