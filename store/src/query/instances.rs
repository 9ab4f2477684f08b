//! Instances, running and ended.

use std::sync::Arc;

use diesel::prelude::*;
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use jiff::Timestamp;
use weir_engine::{InstanceId, LoadError, Saved, Start, Status, Step, View};

use super::{Cursor, Page, Paging};
use crate::schema::instances;
use crate::sql::sql;
use crate::states::{State, with_parts};
use crate::{Definition, Store, StoreError, Tenant};

/// A page ends early once the state behind it is this large.
const PAGE_BYTES: i64 = 16 << 20;

#[derive(Debug)]
pub struct Instance {
    pub id: InstanceId,
    pub definition: Arc<Definition>,
    pub business_key: Option<String>,
    pub priority: i32,
    pub parent: Option<InstanceId>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub view: View,
}

#[derive(Debug, Default)]
pub struct InstanceFilter {
    pub key: Option<String>,
    pub state: Option<&'static str>,
    pub business_key: Option<String>,
    pub parent: Option<InstanceId>,
}

#[derive(Queryable, Selectable)]
#[diesel(table_name = instances)]
struct InstanceRow {
    id: i64,
    started_at: Timestamp,
    ended_at: Option<Timestamp>,
    parent_id: Option<i64>,
    priority: i32,
    business_key: Option<String>,
}

pub(crate) fn state_name(status: Status) -> &'static str {
    match status {
        Status::Active => "active",
        Status::Completed => "completed",
        Status::Cancelled => "cancelled",
    }
}

impl Instance {
    fn new(row: InstanceRow, (definition, view): (Arc<Definition>, View)) -> Self {
        Self {
            id: InstanceId(row.id),
            definition,
            business_key: row.business_key,
            priority: row.priority,
            parent: row.parent_id.map(InstanceId),
            started_at: row.started_at,
            ended_at: row.ended_at.filter(|_| view.status != Status::Active),
            view,
        }
    }

    pub(crate) fn just_started(
        id: InstanceId,
        definition: &Arc<Definition>,
        start: &Start,
        step: &Step,
        now: Timestamp,
    ) -> Option<Self> {
        let saved = Saved { head: step.head.clone(), parts: step.parts.put.iter().cloned().collect() };
        Some(Self {
            id,
            definition: definition.clone(),
            business_key: step.business_key.as_ref().unwrap_or(&start.business_key).clone(),
            priority: start.priority,
            parent: start.caller.as_ref().map(|caller| caller.instance),
            started_at: now,
            ended_at: (step.status != Status::Active).then_some(now),
            view: weir_engine::view(&definition.process, &saved, now).ok()?,
        })
    }
}

impl Store {
    pub async fn instance(&self, tenant: &Tenant, id: InstanceId) -> Result<Option<Instance>, StoreError> {
        let mut connection = self.job_path().await?;
        let Some(view) = self.read_states(&mut connection, &[id], view_now).await?.remove(&id) else {
            return Ok(None);
        };
        // Read second, so that an instance whose state has ended has its end time.
        let row =
            instances::table.find(id.0).select(InstanceRow::as_select()).get_result(&mut connection).await?;
        Ok(Some(Instance::new(row, view?)).filter(|instance| instance.definition.tenant == *tenant))
    }

    /// In the order in which they started, all as of one moment.
    pub async fn list_instances(
        &self,
        tenant: &Tenant,
        filter: &InstanceFilter,
        paging: Paging,
    ) -> Result<Page<Instance>, StoreError> {
        let mut query = instances::table
            .filter(instances::tenant.eq(tenant.as_str()).and(instances::id.gt(paging.after.0)))
            .select(InstanceRow::as_select())
            .order(instances::id)
            .limit(paging.rows())
            .into_boxed();
        narrow!(query,
            instances::key => &filter.key,
            instances::state => filter.state,
            instances::business_key => &filter.business_key,
            instances::parent_id => filter.parent.map(|id| id.0),
        );
        let mut connection = self.queries().await?;
        let mut snapshot = connection.build_transaction().repeatable_read().read_only();
        let page = snapshot.run(async |connection| {
            let rows: Vec<InstanceRow> = query.load(connection).await?;
            let ids: Vec<InstanceId> = rows.iter().map(|row| InstanceId(row.id)).collect();
            let limit = paging.limit.min(how_many_fit(connection, &ids).await?);
            let Page { items: rows, next } = Paging { limit, ..paging }.page(rows, |row| Cursor(row.id, 0));
            let mut states = self.load_states(connection, &ids[..rows.len()]).await?;
            states.sort_by_key(|state| state.id);
            let views = with_parts(connection, &mut states, &view_now).await?;
            let items = rows.into_iter().zip(views).map(|(row, view)| Ok(Instance::new(row, view?)));
            Ok(Page { items: items.collect::<Result<_, StoreError>>()?, next })
        });
        page.await
    }
}

fn view_now(state: &State) -> Result<(Arc<Definition>, View), LoadError> {
    let view = weir_engine::view(&state.definition.process, &state.saved, Timestamp::now())?;
    Ok((state.definition.clone(), view))
}

/// At least one, however large it is.
async fn how_many_fit(connection: &AsyncPgConnection, ids: &[InstanceId]) -> Result<usize, StoreError> {
    let sizes: Vec<i64> = sql("
        SELECT octet_length(head) + (SELECT coalesce(sum(octet_length(content)), 0) FROM instance_parts WHERE instance_id = s.id)
        FROM instance_states s WHERE id = ANY($1) ORDER BY id")
    .column(ids, |id| id.0)
    .rows_if_any(connection)
    .await?;
    let mut total = 0;
    let fitting = sizes.iter().take_while(|size| {
        total += **size;
        total <= PAGE_BYTES
    });
    Ok(fitting.count().max(1))
}
