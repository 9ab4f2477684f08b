//! Searching the visits that have ended, across instances.

use diesel::QueryableByName;
use diesel::sql_types::{Nullable, Text, Timestamptz};
use jiff::Timestamp;

use super::search::of_instances;
use crate::paging::Page;
use crate::schema::history;
use crate::search::{Criteria, Mark, Order, Place, Window};
use crate::{Result, Store};

/// It needs no index, since it only narrows one person's visits.
const EVERY_TERM_IN_NAMES: &str = "NOT EXISTS (
    SELECT FROM definitions d, unnest(?) term WHERE d.id = i.definition_id
    AND strpos(lower(concat_ws(' ', i.business_key, i.key, d.name, h.element_id)), lower(term)) = 0)";

#[derive(Debug, Default)]
pub struct VisitFilter {
    pub cancelled: Option<bool>,
    /// Only those of user tasks, or only the others.
    pub is_task: Option<bool>,
    /// The keyword looks in the business key and in the names of the process and the element, and in no variable.
    pub names_only: bool,
    pub ended_from: Option<Timestamp>,
    pub ended_until: Option<Timestamp>,
}

#[derive(Debug, QueryableByName)]
#[diesel(table_name = history)]
pub struct FoundVisit {
    pub instance_id: i64,
    pub id: i64,
    pub task_id: Option<i64>,
    pub element_id: String,
    pub cancelled: bool,
    pub rolled_back: bool,
    pub started_at: Timestamp,
    pub ended_at: Timestamp,
    pub node: Option<String>,
    pub person: Option<String>,
    #[diesel(sql_type = Text)]
    pub key: String,
    #[diesel(sql_type = Nullable<Text>)]
    pub business_key: Option<String>,
    #[diesel(sql_type = Timestamptz)]
    instance_started_at: Timestamp,
}

impl Store {
    /// In the order of their instances, to which the window's times refer too: an index of all
    /// visits by time would slow every step.
    pub async fn search_history(
        &self,
        criteria: &Criteria,
        filter: &VisitFilter,
        mut window: Window,
    ) -> Result<Page<FoundVisit, Place>> {
        let connection = self.reader().await?;
        window.until = window.until.into_iter().chain(filter.ended_until).min();
        let (search, Order(time, instance, _)) = of_instances(
            "h.*, i.key, i.business_key, i.started_at AS instance_started_at",
            ", LATERAL (SELECT * FROM history WHERE instance_id = i.id OFFSET 0) h",
            criteria,
            criteria.user.as_deref().map(Mark::Person),
        );
        let (in_names, in_text) = match criteria.keyword.as_deref() {
            Some(keyword) if filter.names_only => {
                (Some(keyword.split_whitespace().map(String::from).collect::<Vec<_>>()), None)
            }
            keyword => (None, keyword),
        };
        let search = search
            .and(EVERY_TERM_IN_NAMES, in_names)
            .and("h.element_id = ?", criteria.element_id.as_ref())
            .and("h.person = ?", criteria.user.as_ref())
            .and("h.cancelled = ?", filter.cancelled)
            .and("(h.task_id IS NOT NULL) = ?", filter.is_task)
            .and(
                "h.ended_at >= ? AND (i.ended_at >= ? OR i.state IN ('active', 'suspended'))",
                filter.ended_from,
            )
            .and("h.ended_at < ?", filter.ended_until)
            .with_keyword(&connection, in_text, "i.id", "k.id = 0")
            .await?;
        let rows = search.rows(&connection, Order(time, instance, Some("h.id")), window).await?;
        Ok(window.page(rows, |row: &FoundVisit| Place(row.instance_started_at, row.instance_id, row.id)))
    }
}
