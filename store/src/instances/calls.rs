//! The instances that an instance has called, at any depth.

use weir_engine::{Choice, InstanceId, TaskId};

use crate::sql::sql;
use crate::{Result, Store};

/// What the running instances below an instance, at any depth, are doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Called {
    None,
    Working,
    /// One of them has an incident, or waits for a person or a message.
    AtRest,
}

/// Gives a statement the table `called`: the instance `$1` and all below it, those with their states.
/// It must not be joined to `instances`, as the planner would then read all of it for each instance.
macro_rules! with_called {
    ($statement:literal) => {
        concat!(
            "WITH RECURSIVE called(id, state) AS (
                SELECT $1, '' COLLATE \"C\" UNION ALL
                SELECT i.* FROM called, LATERAL (SELECT id, state FROM instances WHERE parent_id = called.id OFFSET 0) i
            ) ",
            $statement
        )
    };
}

impl Store {
    pub async fn called_by(&self, instance: InstanceId) -> Result<Called> {
        // Each EXISTS ends at its first row. The orders and offsets keep the inner ones on the primary keys,
        // even if the statement was planned while their tables were empty.
        let (is_running, is_at_rest) = sql(with_called!(
            ", running AS NOT MATERIALIZED (SELECT id FROM called WHERE state IN ('active', 'suspended'))
            SELECT EXISTS (SELECT FROM running), EXISTS (
                SELECT FROM running
                WHERE EXISTS (SELECT FROM tasks WHERE instance_id = running.id ORDER BY id OFFSET 0)
                   OR EXISTS (SELECT FROM incidents WHERE instance_id = running.id ORDER BY id OFFSET 0)
                   OR EXISTS (SELECT FROM listeners WHERE instance_id = running.id OFFSET 0))"
        ))
        .bind(instance.0)
        .row(&*self.job_path().await?)
        .await?;
        Ok(match (is_running, is_at_rest) {
            (false, _) => Called::None,
            (true, false) => Called::Working,
            (true, true) => Called::AtRest,
        })
    }

    pub async fn has_called(&self, instance: InstanceId, other: InstanceId) -> Result<bool> {
        let statement = sql(with_called!("SELECT EXISTS (SELECT FROM called WHERE id = $2)"));
        statement.bind(instance.0).bind(other.0).row(&*self.job_path().await?).await
    }

    /// Whether all running instances below an instance are suspended, or none is.
    pub async fn have_called_followed(&self, instance: InstanceId, suspended: bool) -> Result<bool> {
        sql(with_called!("SELECT NOT EXISTS (SELECT FROM called WHERE state = $2)"))
            .bind(instance.0)
            .bind(if suspended { "active" } else { "suspended" })
            .row(&*self.job_path().await?)
            .await
    }

    /// Up to 100 open user tasks of the instances below an instance.
    pub async fn called_tasks(&self, instance: InstanceId, element_id: Option<&str>) -> Result<Vec<Choice>> {
        let rows: Vec<(i64, i64, String, Option<String>)> = sql(with_called!(
            "
            SELECT instance_id, t.id, element_id, assignee
            FROM called, LATERAL (SELECT * FROM tasks WHERE instance_id = called.id ORDER BY id OFFSET 0) t
            WHERE called.id <> $1 AND element_id = coalesce($2, element_id) LIMIT 100"
        ))
        .bind(instance.0)
        .bind(element_id)
        .rows(&*self.job_path().await?)
        .await?;
        let choice = |(instance, task, element_id, assignee): (_, _, String, _)| Choice {
            instance: InstanceId(instance),
            element_id: element_id.into(),
            task: Some(TaskId(task)),
            assignee,
        };
        Ok(rows.into_iter().map(choice).collect())
    }
}
