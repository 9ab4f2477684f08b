//! Jobs that external workers lock for a time. Time is the database's, and no dispatcher owns a lock.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use weir_engine::{InstanceId, JobId};
use weir_protocol::{Notification, Tenant, TypePatterns};

use super::ready::still_ready;
use crate::nodes::served_patterns;
use crate::sql::sql;
use crate::{Result, Store};

/// The condition that a user holds the lock of the job `j`. A lock whose user is empty was taken
/// before users were recorded.
macro_rules! is_locked_by {
    ($user:literal) => {
        concat!("j.state::text = 'locked' AND j.locked_until > now() AND j.locked_by IN ('', ", $user, ")")
    };
}
pub(crate) use is_locked_by;

#[derive(Clone, Debug)]
pub struct Lock {
    pub worker: String,
    pub until: Timestamp,
}

pub struct Claim<'a> {
    pub instance: InstanceId,
    pub job: JobId,
    pub worker: &'a str,
    /// Of the worker's token.
    pub user: &'a str,
    pub duration: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relock {
    /// Unless somebody else has the job.
    Take,
    /// While the worker's own lock holds.
    Extend,
}

/// What has to be known before jobs are handed out.
pub struct LockExpiry {
    /// Of the jobs whose locks have just expired.
    pub notification: Notification,
    pub next_expiry: Option<Duration>,
    /// The job types that nodes serve, which are not for external workers.
    pub served: TypePatterns,
}

impl Store {
    /// The last lock of each job of these instances that has had one, by instance and job. It may have expired.
    pub async fn locks_in(&self, instances: &[InstanceId]) -> Result<HashMap<(InstanceId, i64), Lock>> {
        let rows: Vec<(i64, i64, String, Timestamp)> = sql("
            SELECT instance_id, id, worker, locked_until FROM jobs
            WHERE instance_id = ANY($1) AND worker IS NOT NULL AND state <> 'placed'")
        .column(instances, |id| id.0)
        .rows_if_any(&*self.job_path().await?)
        .await?;
        let lock = |(instance, id, worker, until)| ((InstanceId(instance), id), Lock { worker, until });
        Ok(rows.into_iter().map(lock).collect())
    }

    /// Makes the jobs ready whose locks have expired.
    pub async fn expire_locks(&self) -> Result<LockExpiry> {
        let connection = self.job_path().await?;
        let look = || {
            sql(concat!(
                "
                SELECT date_part('epoch', min(locked_until) - now()), ARRAY(",
                served_patterns!(),
                ")
                FROM jobs WHERE state IN ('locked', 'paused') AND NOT suspended"
            ))
            .row::<(Option<f64>, Vec<String>)>(&connection)
        };
        // Every fetch asks, and seldom has a lock expired.
        let ((mut next, mut served), mut freed) = (look().await?, Vec::new());
        if next.is_some_and(|seconds| seconds <= 0.0) {
            let free = sql("
                UPDATE jobs SET state = 'ready' WHERE ctid = ANY(ARRAY(
                    SELECT ctid FROM jobs
                    WHERE state IN ('locked', 'paused') AND NOT suspended AND locked_until <= now()
                    LIMIT 10000 FOR NO KEY UPDATE SKIP LOCKED))
                RETURNING job_type, tenant, rank");
            freed = free.rows(&connection).await?;
            (next, served) = look().await?;
        }
        Ok(LockExpiry {
            notification: Notification::of_ready(freed),
            next_expiry: next.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default()),
            served: TypePatterns::new(served),
        })
    }

    /// Locks those of the jobs that are still ready, and says until when.
    pub async fn lock_jobs(&self, claims: &[Claim<'_>]) -> Result<Vec<Option<Timestamp>>> {
        let locked: Vec<(i64, Timestamp)> = sql(concat!(
            "
            WITH ",
            still_ready!(
                "(SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5),
                         generate_subscripts($1, 1)::bigint)
                      AS w(instance_id, id, worker, seconds, locked_by, place)",
                "true"
            ),
            "
            UPDATE jobs SET state = 'locked', worker = free.worker, locked_by = free.locked_by,
                locked_until = now() + make_interval(secs => seconds)
            FROM free WHERE jobs.ctid = free.ctid RETURNING place - 1, locked_until"
        ))
        .columns(claims, |claim| (claim.instance.0, claim.job.0, claim.worker))
        .columns(claims, |claim| (claim.duration.as_secs_f64(), claim.user))
        .rows_if_any(&*self.job_path().await?)
        .await?;
        let mut ends = vec![None; claims.len()];
        locked.into_iter().for_each(|(place, until)| ends[place as usize] = Some(until));
        Ok(ends)
    }

    /// Returns whether the job is now locked as claimed.
    pub async fn relock(&self, tenant: &Tenant, claim: Claim<'_>, how: Relock) -> Result<bool> {
        let statement = sql("
            UPDATE jobs SET state = 'locked', worker = $4, locked_by = $7, locked_until = now() + make_interval(secs => $5)
            WHERE (instance_id, id) = ($2, $3) AND tenant = $1
              AND state <> 'placed' AND NOT starts_with(job_type || '', 'weir.')
              AND CASE WHEN locked_until > now() THEN worker = $4 ELSE $6 END")
        .bind(tenant.as_str())
        .bind(claim.instance.0)
        .bind(claim.job.0)
        .bind(claim.worker)
        .bind(claim.duration.as_secs_f64())
        .bind(how == Relock::Take)
        .bind(claim.user);
        Ok(statement.execute(&*self.job_path().await?).await? > 0)
    }

    /// Whether the user holds the lock of this job, or else of any of the instance's.
    pub async fn holds_lock(&self, instance: InstanceId, job: Option<JobId>, user: &str) -> Result<bool> {
        let statement = sql(concat!(
            "SELECT EXISTS (SELECT FROM jobs j WHERE instance_id = $1 AND id BETWEEN $2 AND $3 AND ",
            is_locked_by!("$4"),
            ")"
        ));
        let (first, last) = job.map_or((0, i64::MAX), |job| (job.0, job.0));
        statement.bind(instance.0).bind(first).bind(last).bind(user).row(&*self.job_path().await?).await
    }

    /// Ends the job's lock, whoever has it. A statement per job can't take part in a deadlock.
    pub async fn unlock(&self, instance: InstanceId, job: JobId) -> Result<Notification> {
        let freed = sql("
            UPDATE jobs SET state = CASE WHEN suspended THEN 'suspended' ELSE 'ready' END::job_state,
                worker = NULL, locked_until = NULL
            WHERE (instance_id, id) = ($1, $2) AND state <> 'placed'
            RETURNING job_type, tenant, rank");
        Ok(Notification::of_ready(freed.bind(instance.0).bind(job.0).rows(&*self.job_path().await?).await?))
    }
}
