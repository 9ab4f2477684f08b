//! Counts of the jobs that are ready.

use std::sync::Arc;

use jiff::Timestamp;
use weir_protocol::{Notification, QueueCursors, Tenant};

use crate::sql::{row_of, sql};
use crate::{Result, Store};

/// The ready jobs of one type.
#[derive(Clone, Debug, diesel::Queryable)]
pub struct Backlog {
    pub job_type: String,
    pub jobs: i64,
    pub oldest_seconds: f64,
}
row_of!(Backlog: (String, i64, f64));

#[derive(diesel::Queryable)]
pub struct ReadyJobs {
    pub job_type: String,
    pub jobs: i64,
    pub since: Timestamp,
}
row_of!(ReadyJobs: (String, i64, Timestamp));

impl Store {
    /// Counts only up to `most`, so it is cheap enough to repeat while there are millions.
    pub async fn count_backlog(&self, most: i64) -> Result<i64> {
        sql("SELECT count(*) FROM (SELECT FROM jobs WHERE state = 'ready' LIMIT $1) ready")
            .bind(most)
            .row(&*self.queries().await?)
            .await
    }

    /// A tenant's jobs of these types, each counted up to `most`. The most numerous come first.
    pub async fn ready_jobs_of(
        &self,
        tenant: &Tenant,
        types: &[Arc<str>],
        most: i64,
    ) -> Result<Vec<ReadyJobs>> {
        sql("
            SELECT name, count(*), min(ready_at) FROM unnest($1) name, LATERAL (
                SELECT ready_at FROM jobs WHERE state = 'ready' AND job_type = name AND tenant = $2
                ORDER BY rank LIMIT $3) ready
            GROUP BY name ORDER BY count(*) DESC, name")
        .column(types, |name| &**name)
        .bind(tenant.as_str())
        .bind(most)
        .rows_if_any(&*self.queries().await?)
        .await
    }

    /// Each queue that has ready jobs, with its lowest rank: one index descent per queue.
    pub async fn ready_queues(&self) -> Result<QueueCursors> {
        let rows: Vec<(String, String, i64)> = sql("
            WITH RECURSIVE firsts AS (
                (SELECT job_type, tenant, rank FROM jobs WHERE state = 'ready' ORDER BY job_type, tenant, rank LIMIT 1)
                UNION ALL
                SELECT following.* FROM firsts, LATERAL (
                    SELECT job_type, tenant, rank FROM jobs
                    WHERE state = 'ready' AND (job_type, tenant) > (firsts.job_type, firsts.tenant)
                    ORDER BY job_type, tenant, rank LIMIT 1) following)
            SELECT * FROM firsts")
        .rows(&*self.job_path().await?)
        .await?;
        Ok(Notification::of_ready(rows).ready)
    }

    /// Largest first. It reads every ready job, so it is for people and scrapes, not for placement.
    pub async fn backlog(&self) -> Result<Vec<Backlog>> {
        sql("
            SELECT job_type, count(*), greatest(0, date_part('epoch', now() - min(ready_at)))
            FROM jobs WHERE state = 'ready' GROUP BY job_type ORDER BY count(*) DESC, job_type")
        .rows(&*self.queries().await?)
        .await
    }
}
