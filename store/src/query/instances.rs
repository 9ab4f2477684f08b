//! Instances, running and ended.

use std::sync::Arc;

use diesel::prelude::*;
use diesel_async::AsyncPgConnection;
use jiff::Timestamp;
use weir_engine::{InstanceId, LoadError, Saved, Start, Status, Step, View};

use super::search::{Mark, Order, Search};
use super::{Criteria, Page, Place, Window, split_unreadable};
use crate::schema::instances;
use crate::sql::sql;
use crate::states::{State, with_parts};
use crate::{Definition, Store, StoreError};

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
    pub state: Option<&'static str>,
    pub parent: Option<InstanceId>,
    pub ended_from: Option<Timestamp>,
    pub ended_until: Option<Timestamp>,
}

#[derive(Queryable, QueryableByName, Selectable)]
#[diesel(table_name = instances)]
pub(super) struct InstanceRow {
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

impl Instance {
    pub(super) fn new(row: InstanceRow, (definition, view): (Arc<Definition>, View)) -> Self {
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
    /// In the order in which they started, or ended if the filter asks when, and all as of one moment.
    pub async fn search_instances(
        &self,
        criteria: &Criteria,
        filter: &InstanceFilter,
        window: Window,
    ) -> Result<Page<Instance, Place>, StoreError> {
        let mut connection = self.reader().await?;
        let mut snapshot = connection.build_transaction().repeatable_read().read_only();
        let page = snapshot.run(async |connection| {
            let rows = matching(connection, criteria, filter, window).await?;
            let ids: Vec<InstanceId> = rows.iter().map(|row| InstanceId(row.id)).collect();
            let limit = window.limit.min(how_many_fit(connection, &ids).await?);
            let Page { items: rows, next } = Page::first(limit, rows, |row| filter.place(row));
            let mut states = self.load_states(connection, &ids[..rows.len()]).await?;
            let views = with_parts(self, connection, &mut states, &view_now).await?;
            let (mut views, errors) = split_unreadable(states.iter().map(|state| state.id).zip(views));
            views
                .extend(self.views_without_state(connection, &Vec::from_iter(errors.keys().copied())).await?);
            let parked = Self::parked_incidents(connection, &ids[..rows.len()]).await?;
            let shown =
                |row: InstanceRow| views.remove(&InstanceId(row.id)).map(|view| Instance::new(row, view));
            Ok::<_, StoreError>((
                Page { items: rows.into_iter().filter_map(shown).collect(), next },
                parked,
                errors,
            ))
        });
        let (mut page, mut parked, errors) = page.await?;
        parked.extend(self.report_unreadable(errors).await?);
        page.items.iter_mut().for_each(|instance: &mut Instance| instance.add_parked(&mut parked));
        Ok(page)
    }
}

impl InstanceFilter {
    /// A range of ends is one index range only in the order of ends.
    fn goes_by_end(&self) -> bool {
        self.ended_from.is_some() || self.ended_until.is_some()
    }

    fn place(&self, row: &InstanceRow) -> Place {
        Place(row.ended_at.filter(|_| self.goes_by_end()).unwrap_or(row.started_at), row.id, 0)
    }
}

/// Instances at an element are listed under a mark, except those that wait for a job there.
async fn matching(
    connection: &AsyncPgConnection,
    criteria: &Criteria,
    filter: &InstanceFilter,
    mut window: Window,
) -> Result<Vec<InstanceRow>, StoreError> {
    let mut started = Window::default();
    if filter.goes_by_end() {
        (started, window) = (window, Window { from: filter.ended_from, until: filter.ended_until, ..window });
    }
    let person = criteria.user.as_deref().map(Mark::Person);
    let sources = match criteria.element_id.as_deref() {
        Some(element) => vec![(Some(Mark::Step(element)), person, None), (None, person, Some(element))],
        None => vec![(person, None, None)],
    };
    let mut rows: Vec<InstanceRow> = Vec::new();
    for (listed_under, also_marked, job_element) in sources {
        let (search, order) = of_instances("i.*", "", criteria, listed_under);
        let search = search
            .marked(also_marked)
            .and("i.id = ANY(ARRAY(SELECT instance_id FROM jobs WHERE element_id = ?))", job_element)
            .and("i.state = ?", filter.state)
            .and("i.parent_id = ?", filter.parent.map(|id| id.0))
            // The index of ends leaves out running instances, and a cursor alone doesn't tell Postgres so.
            .and("i.ended_at IS NOT NULL AND ?", filter.goes_by_end().then_some(true))
            .and("i.started_at >= ?", started.from)
            .and("i.started_at < ?", started.until)
            .with_keyword(connection, criteria.keyword.as_deref(), "i.id", "true")
            .await?;
        let order = if filter.goes_by_end() { Order("i.ended_at", "i.id", None) } else { order };
        rows.extend(search.rows(connection, order, window).await?);
    }
    rows.sort_by_key(|row| filter.place(row));
    rows.dedup_by_key(|row| row.id);
    if window.newest_first {
        rows.reverse();
    }
    Ok(rows)
}

/// A search of the instances `i` and the tables `beside` them. With a mark it follows that mark's list.
pub(super) fn of_instances<'a>(
    columns: &str,
    beside: &str,
    criteria: &'a Criteria,
    mark: Option<Mark>,
) -> (Search<'a>, Order) {
    let (tables, tenant, order) = match mark {
        Some(_) => (
            "marks m JOIN instances i ON i.id = m.instance_id",
            "m.tenant = ?",
            Order("m.started_at", "m.instance_id", None),
        ),
        None => ("instances i", "i.tenant = ?", Order("i.started_at", "i.id", None)),
    };
    let search = Search::new(&format!("SELECT {columns} FROM {tables}{beside}"))
        .and(tenant, Some(criteria.tenant.as_str()))
        .and("m.mark = ?", mark.map(Mark::text))
        .and("i.key = ?", criteria.key.as_ref());
    (search.about_instance(criteria), order)
}

pub(super) fn view_now(state: &State) -> Result<(Arc<Definition>, View), LoadError> {
    let view = weir_engine::view(&state.definition.process, &state.saved, Timestamp::now())?;
    Ok((state.definition.clone(), view))
}

/// At least one, however large it is.
async fn how_many_fit(connection: &AsyncPgConnection, ids: &[InstanceId]) -> Result<usize, StoreError> {
    let sizes: Vec<i64> = sql("
        SELECT coalesce((SELECT octet_length(head) FROM instance_states WHERE id = wanted.id), 0)
             + (SELECT coalesce(sum(octet_length(content)), 0) FROM instance_parts WHERE instance_id = wanted.id)
        FROM unnest($1) WITH ORDINALITY AS wanted(id, place) ORDER BY place")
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
