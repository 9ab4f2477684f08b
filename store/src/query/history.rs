//! An instance's visits: those that ended from their table, those still open from its state.

use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_engine::{InstanceId, Status, Visit, VisitId};

use super::{Cursor, Page, Paging};
use crate::schema::history;
use crate::states::{State, with_parts};
use crate::{Store, StoreError, Tenant};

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

    fn try_from(row: VisitRow) -> Result<Self, StoreError> {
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

impl Store {
    /// In the order in which the visits began. `None` if there is no such instance.
    pub async fn history(
        &self,
        tenant: &Tenant,
        instance: InstanceId,
        paging: Paging,
    ) -> Result<Option<Page<Visit>>, StoreError> {
        // Cursors count from 1, so that the default one precedes a visit with id 0.
        let after = (paging.after.0 > 0).then(|| VisitId(paging.after.0 - 1));
        let open = |state: &State| {
            weir_engine::active_visits(&state.definition.process, &state.saved, after, paging.limit + 1)
        };
        let mut connection = self.queries().await?;
        let mut snapshot = connection.build_transaction().repeatable_read().read_only();
        let page = snapshot.run(async |connection| {
            let mut states = self.load_states(connection, &[instance]).await?;
            states.retain(|state| state.definition.tenant == *tenant);
            let Some(open) = with_parts(self, connection, &mut states, &open).await?.pop() else {
                return Ok(None);
            };
            // The visits that have ended need no readable state.
            let mut visits = open.unwrap_or_default();
            let ended: Vec<VisitRow> = history::table
                .filter(history::instance_id.eq(instance.0).and(history::id.ge(paging.after.0)))
                .select(VisitRow::as_select())
                .order(history::id)
                .limit(paging.rows())
                .load(connection)
                .await?;
            for row in ended {
                visits.push(row.try_into()?);
            }
            visits.sort_by_key(|visit| visit.id);
            Ok(Some(paging.page(visits, |visit| Cursor(visit.id.0 + 1, 0))))
        });
        page.await
    }
}
