//! Searching instances, running and ended.

use jiff::Timestamp;
use weir_engine::InstanceId;

use super::InstanceRow;
use crate::Result;
use crate::search::{Criteria, Mark, Order, Place, Search, Window};
use crate::sql::{Connection, sql};

/// A page ends early once the state behind it is this large.
const PAGE_BYTES: i64 = 16 << 20;

#[derive(Debug, Default)]
pub struct InstanceFilter {
    pub state: Option<&'static str>,
    pub parent: Option<InstanceId>,
    pub ended_from: Option<Timestamp>,
    pub ended_until: Option<Timestamp>,
}

impl InstanceFilter {
    /// A range of ends is one index range only in the order of ends.
    fn goes_by_end(&self) -> bool {
        self.ended_from.is_some() || self.ended_until.is_some()
    }

    pub fn place(&self, row: &InstanceRow) -> Place {
        Place(row.ended_at.filter(|_| self.goes_by_end()).unwrap_or(row.started_at), row.id, 0)
    }
}

/// Instances at an element are listed under a mark, except those that wait for a job there.
pub async fn matching(
    connection: &Connection,
    criteria: &Criteria,
    filter: &InstanceFilter,
    mut window: Window,
) -> Result<Vec<InstanceRow>> {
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

/// How many of the instances fit on a page. That is at least one, however large it is.
pub async fn how_many_fit(connection: &Connection, ids: &[InstanceId]) -> Result<usize> {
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
