//! What instances wait for: open user tasks and incidents.

use bpmn_defs::form::UNREADABLE;
use diesel::prelude::*;
use diesel::sql_types::{Nullable, Text};
use jiff::Timestamp;
use weir_engine::TaskId;

use crate::paging::Page;
use crate::schema::{incidents, tasks};
use crate::search::{Criteria, Mark, Order, Place, Search, Window};
use crate::sql::Connection;
use crate::{Result, Store};

const OWN_AND_INSTANCES_TEXT: &str = "k.id IN (0, w.id)";
const BY_AGE: Order = Order("w.created_at", "w.instance_id", Some("w.id"));

#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    pub id: Option<TaskId>,
    pub assignee: Option<String>,
    pub unassigned: Option<bool>,
    pub candidate_user: Option<String>,
    pub candidate_group: Option<String>,
    pub due_from: Option<Timestamp>,
    pub due_until: Option<Timestamp>,
    pub min_priority: Option<i32>,
    /// A task must be the own of each of them.
    pub parties: Vec<Party>,
    /// The keyword doesn't look in variables that the task's form keeps from its user.
    pub readable_only: bool,
}

/// A person's own tasks are those assigned to them, and the unassigned ones offered to them or to
/// one of their groups.
#[derive(Clone, Debug)]
pub struct Party {
    pub user: String,
    pub groups: Vec<String>,
}

#[derive(Debug, QueryableByName)]
#[diesel(table_name = tasks)]
pub struct TaskRow {
    pub instance_id: i64,
    pub id: i64,
    pub key: String,
    pub element_id: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub assignee: Option<String>,
    #[diesel(sql_type = Nullable<Text>)]
    pub owner: Option<String>,
    #[diesel(sql_type = Nullable<diesel::sql_types::Bool>)]
    pub delegated: Option<bool>,
    pub candidate_users: Vec<String>,
    pub candidate_groups: Vec<String>,
    pub form_key: Option<String>,
    /// JSON text.
    pub form_fields: Option<String>,
    pub priority: i32,
    pub created_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub follow_up_at: Option<Timestamp>,
    #[diesel(sql_type = Nullable<Text>)]
    pub business_key: Option<String>,
}

#[derive(Debug, QueryableByName)]
#[diesel(table_name = incidents)]
pub struct IncidentRow {
    pub instance_id: i64,
    pub id: i64,
    pub key: String,
    pub element_id: String,
    pub message: String,
    pub created_at: Timestamp,
    #[diesel(sql_type = Nullable<Text>)]
    pub business_key: Option<String>,
}

impl Store {
    /// In the order in which they were created.
    pub async fn search_tasks(
        &self,
        criteria: &Criteria,
        filter: &TaskFilter,
        window: Window,
    ) -> Result<Page<TaskRow, Place>> {
        let connection = self.reader().await?;
        let texts = match filter.readable_only {
            true => format!(
                r#"k.id IN (w.id, CASE WHEN strpos(w.form_fields, '"{UNREADABLE}":') > 0 THEN -1 ELSE 0 END)"#
            ),
            false => OWN_AND_INSTANCES_TEXT.to_owned(),
        };
        let mut search = of_waits(&connection, "tasks", criteria, &texts)
            .await?
            .and("w.id = ?", filter.id.map(|id| id.0))
            .and("w.assignee = ?", filter.assignee.as_ref())
            .and("(w.assignee IS NULL) = ?", filter.unassigned)
            .and("w.candidate_users @> ARRAY[?]", filter.candidate_user.as_ref())
            .and("w.candidate_groups @> ARRAY[?]", filter.candidate_group.as_ref())
            .and("w.due_at >= ?", filter.due_from)
            .and("w.due_at < ?", filter.due_until)
            .and("w.priority >= ?", filter.min_priority);
        for Party { user, groups } in &filter.parties {
            search = search
                .push(" AND (w.assignee = ? OR w.assignee IS NULL AND (w.candidate_users @> ARRAY[?]", user)
                .push(" OR w.candidate_groups && ?))", groups);
        }
        let rows = search.rows(&connection, BY_AGE, window).await?;
        Ok(window.page(rows, |row: &TaskRow| Place(row.created_at, row.instance_id, row.id)))
    }

    /// In the order in which they were raised.
    pub async fn search_incidents(
        &self,
        criteria: &Criteria,
        window: Window,
    ) -> Result<Page<IncidentRow, Place>> {
        let connection = self.reader().await?;
        let search = of_waits(&connection, "incidents", criteria, OWN_AND_INSTANCES_TEXT).await?;
        let rows = search
            .marked(criteria.user.as_deref().map(Mark::Person))
            .rows(&connection, BY_AGE, window)
            .await?;
        Ok(window.page(rows, |row: &IncidentRow| Place(row.created_at, row.instance_id, row.id)))
    }
}

/// A search of tasks or incidents, named `w`, by every criterion but the person.
async fn of_waits<'a>(
    connection: &Connection,
    table: &str,
    criteria: &'a Criteria,
    texts: &str,
) -> Result<Search<'a>> {
    Search::new(&format!(
        "SELECT w.*, i.business_key FROM {table} w JOIN instances i ON i.id = w.instance_id"
    ))
    .and("w.tenant = ?", Some(criteria.tenant.as_str()))
    .and("w.key = ?", criteria.key.as_ref())
    .and("w.element_id = ?", criteria.element_id.as_ref())
    .about_instance(criteria)
    .with_keyword(connection, criteria.keyword.as_deref(), "w.instance_id", texts)
    .await
}
