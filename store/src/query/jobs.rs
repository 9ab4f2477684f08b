//! Unfinished jobs. Those that can run have a row in `jobs`, and those that wait for their next
//! attempt have one in `timers`. Their attempts and errors are in their instances' states.

use jiff::Timestamp;
use weir_engine::{InstanceId, Selection, Work};

use super::{Cursor, Page, Paging};
use crate::sql::sql;
use crate::{Store, StoreError, Tenant};

#[derive(Debug, Default)]
pub struct JobFilter {
    pub instance: Option<InstanceId>,
    pub job_type: Option<String>,
    pub state: Option<JobState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    Ready,
    Placed,
    Locked,
    Waiting,
}

impl JobState {
    /// In the order in which the statement numbers them.
    const ALL: [Self; 4] = [Self::Ready, Self::Placed, Self::Locked, Self::Waiting];
}

#[derive(Debug)]
pub struct JobRow {
    pub instance: InstanceId,
    pub id: i64,
    pub state: JobState,
    pub job_type: String,
    pub element_id: String,
    /// For a job that waits, the attempt that it waits for.
    pub attempt: u32,
    pub ready_at: Timestamp,
    pub worker: Option<String>,
    pub locked_until: Option<Timestamp>,
    /// `None` if the job has just ended, or its instance can't be read.
    pub work: Option<Work>,
}

type Row = (i64, i64, i32, Option<String>, String, i32, Timestamp, Option<String>, Option<Timestamp>);

impl Store {
    /// In the order of their instances.
    pub async fn list_jobs(
        &self,
        tenant: &Tenant,
        filter: &JobFilter,
        paging: Paging,
    ) -> Result<Page<JobRow>, StoreError> {
        let connection = self.reader().await?;
        let first = filter.instance.map_or((0, 0), |instance| (instance.0, 0));
        let after = first.max((paging.after.0, paging.after.1));
        let rows: Vec<Row> = sql("
            (SELECT instance_id, id, state, job_type, element_id, attempt, ready_at, worker, locked_until
             FROM jobs, LATERAL (
                 SELECT CASE WHEN node_id IS NULL THEN 0 WHEN node_id = -1 THEN 2 ELSE 1 END) AS s(state)
             WHERE (instance_id, id) > ($2, $3) AND instance_id <= $4 AND tenant = $1
               AND ($5 IS NULL OR job_type = $5) AND ($6 IS NULL OR state = $6)
               AND NOT (suspended AND state = 2 AND coalesce(locked_until <= now(), true))
             ORDER BY 1, 2 LIMIT $7)
            UNION ALL
            (SELECT t.instance_id, t.job_id, 3, t.job_type, '', 0, t.due_at, NULL, NULL
             FROM timers t JOIN instances i ON i.id = t.instance_id
             WHERE t.job_id IS NOT NULL AND (t.instance_id, t.job_id) > ($2, $3) AND t.instance_id <= $4
               AND i.tenant = $1 AND coalesce(t.job_type = $5, true) AND coalesce($6 = 3, true)
             ORDER BY 1, 2 LIMIT $7)
            ORDER BY 1, 2 LIMIT $7")
        .bind(tenant.as_str())
        .bind(after.0)
        .bind(after.1)
        .bind(filter.instance.map_or(i64::MAX, |instance| instance.0))
        .bind(filter.job_type.as_ref())
        .bind(filter.state.map(|state| state as i32))
        .bind(paging.rows())
        .rows(&connection)
        .await?;
        let Page { items: rows, next } = paging.page(rows, |row| Cursor(row.0, row.1));
        let nothing = Selection::nothing();
        let wanted: Vec<_> = rows.iter().map(|row| (InstanceId(row.0), row.1, &nothing)).collect();
        let found = self.read_work_on(connection, &wanted).await?;
        let jobs = rows.into_iter().zip(found).filter_map(|(row, found)| job(row, found.map(|it| it.work)));
        let is_of_type = |job: &JobRow| filter.job_type.as_ref().is_none_or(|wanted| *wanted == job.job_type);
        Ok(Page { items: jobs.filter(is_of_type).collect(), next })
    }
}

fn job(row: Row, work: Option<Work>) -> Option<JobRow> {
    let (instance, id, state, job_type, element_id, attempt, ready_at, worker, locked_until) = row;
    let (instance, state) = (InstanceId(instance), JobState::ALL[state as usize]);
    let (id, job_type, element_id, attempt) = if state == JobState::Waiting {
        let work = work.as_ref()?;
        (work.id, work.job_type.as_ref()?.to_string(), work.element_id.to_string(), work.attempt)
    } else {
        (id, job_type?, element_id, attempt.cast_unsigned())
    };
    Some(JobRow { instance, id, state, job_type, element_id, attempt, ready_at, worker, locked_until, work })
}
