//! Writes what instances wait for: jobs, timers, user tasks and incidents.

use futures_util::future::try_join4;
use weir_engine::{Delegation, Job, Json};

use super::writes::{Stepped, Writes, delete};
use crate::Result;
use crate::sql::{Connection, Statement, YEAR_ONE, execute_all, json_list, sql};

impl Writes<'_> {
    pub(super) async fn write_waits(&self, connection: &Connection) -> Result<()> {
        try_join4(
            self.write_jobs(connection),
            self.write_timers(connection),
            self.write_tasks(connection),
            self.write_incidents(connection),
        )
        .await
        .map(drop)
    }

    async fn write_jobs(&self, connection: &Connection) -> Result<()> {
        macro_rules! insert {
            ($conflict:literal) => {
                concat!(
                    "INSERT INTO jobs (instance_id, id, rank, attempt, job_type, element_id, tenant, lease, node_id, ready_at, state)
                     SELECT *, $10, CASE WHEN node_id IS NULL THEN 'ready' ELSE 'placed' END::job_state
                     FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6),
                                  unnest($7), unnest($8), unnest($9))
                          AS n(instance_id, id, rank, attempt, job_type, element_id, tenant, lease, node_id)",
                    $conflict
                )
            };
        }
        let (resumed, new): (Vec<_>, Vec<_>) =
            self.each(|step| &step.jobs.put).into_iter().partition(|(one, _)| one.has_resumed());
        let put = self.insert_jobs(insert!(""), &new);
        // A job that somebody had when its instance was suspended may still be there.
        let put_back = insert!(
            " ON CONFLICT (instance_id, id) DO UPDATE SET suspended = false, rank = excluded.rank, ready_at = $10,
              state = CASE WHEN jobs.state = 'placed' OR jobs.state <> 'suspended' AND jobs.locked_until > now()
                           THEN jobs.state ELSE 'ready' END"
        );
        let put_back = self.insert_jobs(put_back, &resumed);
        let suspended: Vec<_> = self.stepped.iter().filter(|one| one.step.suspended).collect();
        // An external worker's result counts after its lock has expired, so that row stays too.
        let held_back =
            sql("DELETE FROM jobs WHERE instance_id = ANY($1) AND state::text = 'ready' AND worker IS NULL")
                .column(&suspended, |one| one.id.0);
        let mut cancelled = self.each(|step| &step.jobs.removed);
        cancelled.retain(|(one, job)| !self.deleted_jobs.contains(&(one.id, **job)));
        let removed = delete(delete_from!("jobs"), &cancelled, |id| id.0);
        execute_all(connection, [put, put_back, held_back, removed]).await?;
        // It follows the deletion, and so also catches a job that was given back in between.
        sql("
            UPDATE jobs SET suspended = true, state = CASE state WHEN 'ready' THEN 'suspended' ELSE state END
            WHERE instance_id = ANY($1) AND NOT suspended")
        .column(&suspended, |one| one.id.0)
        .execute_if_any(connection)
        .await
    }

    fn insert_jobs<'r>(&self, statement: &'static str, rows: &'r [(&Stepped, &Job)]) -> Statement<'r> {
        sql(statement)
            .columns(rows, |(one, job)| (one.id.0, job.id.0, self.rank(one, job.priority)))
            .columns(rows, |(_, job)| (job.attempt.cast_signed(), &*job.job_type, &*job.element_id))
            .column(rows, |(one, _)| one.definition.tenant.as_str())
            .columns(rows, |(one, job)| one.lease_of(job.id).map(|kept| (kept.lease, kept.node.0)).unzip())
            .bind(self.now)
    }

    async fn write_timers(&self, connection: &Connection) -> Result<()> {
        let rows = self.each(|step| &step.timers.put);
        // The relay's cursor has passed earlier times, so overdue timers line up just before now.
        let mut overdue: Vec<_> =
            rows.iter().map(|(_, timer)| timer.due_at).filter(|at| *at < self.now).collect();
        overdue.sort_unstable();
        let queued_at = |due_at| match overdue.binary_search(&due_at) {
            Ok(place) => self.now - jiff::SignedDuration::from_micros((overdue.len() - place) as i64),
            Err(_) => due_at,
        };
        let put = sql("
            INSERT INTO timers (instance_id, id, due_at, job_id, job_type, tenant)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6)
            ON CONFLICT (instance_id, id) DO UPDATE SET due_at = excluded.due_at")
        .columns(&rows, |(one, timer)| (one.id.0, timer.id.0, queued_at(timer.due_at)))
        .column(&rows, |(_, timer)| timer.job.as_ref().map(|(job, _)| job.0))
        .column(&rows, |(_, timer)| timer.job.as_ref().map(|(_, job_type)| &**job_type))
        .column(&rows, |(one, _)| one.definition.tenant.as_str());
        let removed = delete(delete_from!("timers"), &self.each(|step| &step.timers.removed), |id| id.0);
        execute_all(connection, [put, removed]).await
    }

    async fn write_tasks(&self, connection: &Connection) -> Result<()> {
        let rows = self.each(|step| &step.tasks.put);
        let put = sql("
            INSERT INTO tasks (instance_id, id, tenant, key, element_id, name, description, assignee, form_key,
                               form_fields, priority, due_at, follow_up_at, created_at, owner, delegated,
                               candidate_users, candidate_groups)
            SELECT instance_id, id, tenant, key, element_id, name, description, assignee, form_key,
                   form_fields, priority, due_at, follow_up_at, created_at, owner, delegated,
                   ARRAY(SELECT json_array_elements_text(users::json)),
                   ARRAY(SELECT json_array_elements_text(groups::json))
            FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7),
                         unnest($8), unnest($9), unnest($10), unnest($11), unnest($12), unnest($13),
                         unnest($14), unnest($15), unnest($16), unnest($17), unnest($18))
                 AS n(instance_id, id, tenant, key, element_id, name, description, assignee, form_key,
                      form_fields, priority, due_at, follow_up_at, created_at, users, groups, owner, delegated)
            ON CONFLICT (instance_id, id) DO UPDATE
            SET (name, description, assignee, form_key, form_fields, priority, due_at, follow_up_at,
                 candidate_users, candidate_groups, owner, delegated)
              = (excluded.name, excluded.description, excluded.assignee, excluded.form_key, excluded.form_fields,
                 excluded.priority, excluded.due_at, excluded.follow_up_at, excluded.candidate_users,
                 excluded.candidate_groups, excluded.owner, excluded.delegated)")
        .columns(&rows, |(one, task)| (one.id.0, task.id.0, one.definition.tenant.as_str()))
        .columns(&rows, |(one, task)| (&*one.definition.process.key, &*task.element_id))
        .columns(&rows, |(_, task)| (task.name.as_deref(), task.description.as_deref()))
        .columns(&rows, |(_, task)| (task.assignee.as_deref(), task.form_key.as_deref()))
        .columns(&rows, |(_, task)| (task.form_fields.as_ref().map(Json::as_str), task.priority))
        .columns(&rows, |(_, task)| (task.due_at.map(storable), task.follow_up_at.map(storable)))
        .columns(&rows, |(_, task)| (task.created_at, json_list(&task.candidate_users)))
        .columns(&rows, |(_, task)| (json_list(&task.candidate_groups), task.owner.as_deref()))
        .column(&rows, |(_, task)| task.delegation.map(|state| state == Delegation::Pending));
        let removed = delete(delete_from!("tasks"), &self.each(|step| &step.tasks.removed), |id| id.0);
        execute_all(connection, [put, removed]).await
    }

    async fn write_incidents(&self, connection: &Connection) -> Result<()> {
        let rows = self.each(|step| &step.incidents.put);
        let put = sql("
            INSERT INTO incidents (instance_id, id, tenant, key, element_id, message, created_at)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7)
            ON CONFLICT (instance_id, id) DO UPDATE SET message = excluded.message")
        .columns(&rows, |(one, incident)| (one.id.0, incident.id.0, one.definition.tenant.as_str()))
        .columns(&rows, |(one, incident)| (&*one.definition.process.key, &*incident.element_id))
        .columns(&rows, |(_, incident)| (&incident.message, incident.created_at));
        let removed = self.each(|step| &step.incidents.removed);
        let removed = delete(delete_from!("incidents"), &removed, |id| id.0);
        execute_all(connection, [put, removed]).await
    }
}

/// An expression can yield a date before the earliest that Postgres stores.
fn storable(time: jiff::Timestamp) -> jiff::Timestamp {
    time.max(YEAR_ONE)
}
