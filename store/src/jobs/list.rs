//! Unfinished jobs. Those that can run have a row in `jobs`, and those that wait for their next
//! attempt have one in `timers`. Their attempts and errors are in their instances' states.

use jiff::Timestamp;
use weir_engine::{InstanceId, Work};
use weir_protocol::Tenant;

use crate::Result;
use crate::paging::Paging;
use crate::sql::{Connection, sql};

const PAGE_INSTANCES: i64 = 250;

#[derive(Debug, Default)]
pub struct JobFilter {
    pub instance: Option<InstanceId>,
    pub job_type: Option<String>,
    pub state: Option<JobState>,
}

/// As lists show it. A job that is paused counts as locked, as it does in Camunda 7.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobState {
    Ready,
    Placed,
    Locked,
    Waiting,
    /// Only its instance's state tells it from a job that waits, so the statement finds both.
    Pending,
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

/// One row more than the page holds, in the order of their instances. A job that waits has only its ids and
/// its time here.
pub async fn list(
    connection: &Connection,
    tenant: &Tenant,
    filter: &JobFilter,
    paging: Paging,
) -> Result<Vec<JobRow>> {
    let first = filter.instance.map_or((0, 0), |instance| (instance.0, 0));
    let after = first.max((paging.after.0, paging.after.1));
    let rows: Vec<Row> = sql("
        (SELECT instance_id, id, shown, job_type, element_id, attempt, ready_at, worker, locked_until
         FROM jobs, LATERAL (
             SELECT CASE state WHEN 'ready' THEN 0 WHEN 'placed' THEN 1 ELSE 2 END) AS s(shown)
         WHERE (instance_id, id) > ($2, $3) AND instance_id <= $4 AND tenant = $1
           AND ($5 IS NULL OR job_type = $5) AND ($6 IS NULL OR shown = $6)
           AND NOT (suspended AND shown = 2 AND coalesce(locked_until <= now(), true))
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
    .bind(filter.state.map(|state| state.min(JobState::Waiting) as i32))
    .bind(paging.rows())
    .rows(connection)
    .await?;
    let job = |(instance, id, state, job_type, element_id, attempt, ready_at, worker, locked_until): Row| {
        let (instance, state) = (InstanceId(instance), JobState::ALL[state as usize]);
        let (job_type, attempt) = (job_type.unwrap_or_default(), attempt.cast_unsigned());
        JobRow {
            instance,
            id,
            state,
            job_type,
            element_id,
            attempt,
            ready_at,
            worker,
            locked_until,
            work: None,
        }
    };
    Ok(rows.into_iter().map(job).collect())
}

/// Which instances to look in, beside those that have incidents or are suspended.
#[derive(Debug, Default)]
pub struct WorkScope {
    pub instance: Option<InstanceId>,
    pub with_jobs: bool,
    pub job_type: Option<String>,
    pub with_timers: bool,
}

/// Some of the tenant's instances after the given one that may have work, and where to go on if more may follow.
pub async fn instances_with_work(
    connection: &Connection,
    tenant: &Tenant,
    scope: &WorkScope,
    after: InstanceId,
) -> Result<(Vec<InstanceId>, Option<InstanceId>)> {
    let candidates: Vec<(i64, bool)> = sql("
        SELECT id, tenant = $1 FROM (
            (SELECT DISTINCT instance_id FROM jobs
             WHERE instance_id BETWEEN $2 AND $3 AND $5 AND job_type = coalesce($6, job_type) ORDER BY 1 LIMIT $4)
            UNION (SELECT DISTINCT instance_id FROM timers WHERE instance_id BETWEEN $2 AND $3 AND $5
                   AND job_id IS NOT NULL AND coalesce(job_type = $6, true) ORDER BY 1 LIMIT $4)
            UNION (SELECT DISTINCT instance_id FROM timers WHERE instance_id BETWEEN $2 AND $3 AND $7 ORDER BY 1 LIMIT $4)
            UNION (SELECT DISTINCT instance_id FROM incidents WHERE instance_id BETWEEN $2 AND $3 ORDER BY 1 LIMIT $4)
            UNION (SELECT id FROM instances WHERE id BETWEEN $2 AND $3 AND state = 'suspended' ORDER BY 1 LIMIT $4)
            ORDER BY 1 LIMIT $4
        ) AS candidates(id) JOIN instances USING (id) ORDER BY id")
    .bind(tenant.as_str())
    .bind(scope.instance.map_or(0, |id| id.0).max(after.0 + 1))
    .bind(scope.instance.map_or(i64::MAX, |id| id.0))
    .bind(PAGE_INSTANCES)
    .bind(scope.with_jobs)
    .bind(scope.job_type.as_ref())
    .bind(scope.with_timers)
    .rows(connection)
    .await?;
    let last = candidates.get(PAGE_INSTANCES as usize - 1).map(|(id, _)| InstanceId(*id));
    let own: Vec<InstanceId> =
        candidates.iter().filter(|(_, is_own)| *is_own).map(|(id, _)| InstanceId(*id)).collect();
    Ok((own, last))
}
