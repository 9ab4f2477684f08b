//! What instances wait for: open user tasks, incidents and jobs, each in the order of their instances.

use diesel::dsl::sql;
use diesel::prelude::*;
use diesel::sql_types::{BigInt, Bool};
use diesel_async::RunQueryDsl;
use jiff::Timestamp;
use weir_engine::{InstanceId, TaskId};

use super::{Cursor, Page, Paging};
use crate::schema::{incidents, instances, jobs, tasks};
use crate::{Store, StoreError, Tenant};

#[derive(Debug, Default)]
pub struct WaitFilter {
    pub instance: Option<InstanceId>,
    pub key: Option<String>,
    pub element_id: Option<String>,
}

#[derive(Debug, Default)]
pub struct TaskFilter {
    pub place: WaitFilter,
    pub id: Option<TaskId>,
    pub assignee: Option<String>,
    pub candidate_user: Option<String>,
    pub candidate_group: Option<String>,
}

#[derive(Debug, Queryable, Selectable)]
#[diesel(table_name = tasks)]
pub struct TaskRow {
    pub instance_id: i64,
    pub id: i64,
    pub key: String,
    pub element_id: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub assignee: Option<String>,
    pub candidate_users: Vec<String>,
    pub candidate_groups: Vec<String>,
    pub form_key: Option<String>,
    /// JSON text.
    pub form_fields: Option<String>,
    pub priority: i32,
    pub created_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub follow_up_at: Option<Timestamp>,
}

#[derive(Debug, Queryable, Selectable)]
#[diesel(table_name = incidents)]
pub struct IncidentRow {
    pub instance_id: i64,
    pub id: i64,
    pub key: String,
    pub element_id: String,
    pub message: String,
    pub created_at: Timestamp,
}

#[derive(Debug, Queryable, Selectable)]
#[diesel(table_name = jobs)]
pub struct JobRow {
    pub instance_id: i64,
    pub id: i64,
    pub job_type: String,
    pub attempt: i32,
    pub ready_at: Timestamp,
    pub node_id: Option<i64>,
}

/// One page of a table that is keyed by instance id and id. The DSL has no row comparison, which is
/// the only form that Postgres turns into one index range.
macro_rules! page_of {
    ($query:expr, $table:ident, $paging:expr) => {
        $query
            .filter(
                sql::<Bool>(concat!(
                    "(",
                    stringify!($table),
                    ".instance_id, ",
                    stringify!($table),
                    ".id) > ("
                ))
                .bind::<BigInt, _>($paging.after.0)
                .sql(", ")
                .bind::<BigInt, _>($paging.after.1)
                .sql(")"),
            )
            .order(($table::instance_id, $table::id))
            .limit($paging.rows())
            .into_boxed()
    };
}

impl Store {
    pub async fn list_tasks(
        &self,
        tenant: &Tenant,
        filter: &TaskFilter,
        paging: Paging,
    ) -> Result<Page<TaskRow>, StoreError> {
        let all = tasks::table.filter(tasks::tenant.eq(tenant.as_str())).select(TaskRow::as_select());
        let mut query = page_of!(all, tasks, paging);
        narrow!(query,
            tasks::instance_id => filter.place.instance.map(|id| id.0),
            tasks::id => filter.id.map(|id| id.0),
            tasks::key => &filter.place.key,
            tasks::element_id => &filter.place.element_id,
            tasks::assignee => &filter.assignee,
        );
        if let Some(user) = &filter.candidate_user {
            query = query.filter(tasks::candidate_users.contains(vec![user]));
        }
        if let Some(group) = &filter.candidate_group {
            query = query.filter(tasks::candidate_groups.contains(vec![group]));
        }
        let rows = query.load(&mut self.queries().await?).await?;
        Ok(paging.page(rows, |row| Cursor(row.instance_id, row.id)))
    }

    pub async fn list_incidents(
        &self,
        tenant: &Tenant,
        filter: &WaitFilter,
        paging: Paging,
    ) -> Result<Page<IncidentRow>, StoreError> {
        let all =
            incidents::table.filter(incidents::tenant.eq(tenant.as_str())).select(IncidentRow::as_select());
        let mut query = page_of!(all, incidents, paging);
        narrow!(query,
            incidents::instance_id => filter.instance.map(|id| id.0),
            incidents::key => &filter.key,
            incidents::element_id => &filter.element_id,
        );
        let rows = query.load(&mut self.queries().await?).await?;
        Ok(paging.page(rows, |row| Cursor(row.instance_id, row.id)))
    }

    pub async fn list_jobs(
        &self,
        tenant: &Tenant,
        instance: Option<InstanceId>,
        job_type: Option<&str>,
        paging: Paging,
    ) -> Result<Page<JobRow>, StoreError> {
        let all = jobs::table
            .inner_join(instances::table)
            .filter(instances::tenant.eq(tenant.as_str()))
            .select(JobRow::as_select());
        let mut query = page_of!(all, jobs, paging);
        narrow!(query, jobs::instance_id => instance.map(|id| id.0), jobs::job_type => job_type);
        let rows = query.load(&mut self.queries().await?).await?;
        Ok(paging.page(rows, |row| Cursor(row.instance_id, row.id)))
    }
}
