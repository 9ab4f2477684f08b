//! The jobs that no node has yet.

use crate::sql::sql;
use crate::{Queue, Store, StoreError};

/// The ready jobs of one type.
#[derive(Clone, Debug)]
pub struct Backlog {
    pub job_type: String,
    pub jobs: i64,
    pub oldest_seconds: f64,
}

impl Store {
    /// Each queue that has ready jobs, with its lowest rank: one index descent per queue.
    pub async fn ready_queues(&self) -> Result<Vec<(Queue, i64)>, StoreError> {
        let rows: Vec<(String, String, i64)> = sql("
            WITH RECURSIVE firsts AS (
                (SELECT job_type, tenant, rank FROM jobs WHERE node_id IS NULL ORDER BY job_type, tenant, rank LIMIT 1)
                UNION ALL
                SELECT following.* FROM firsts, LATERAL (
                    SELECT job_type, tenant, rank FROM jobs
                    WHERE node_id IS NULL AND (job_type, tenant) > (firsts.job_type, firsts.tenant)
                    ORDER BY job_type, tenant, rank LIMIT 1) following)
            SELECT * FROM firsts")
        .rows(&*self.job_path().await?)
        .await?;
        Ok(rows.into_iter().map(|(job_type, tenant, rank)| (Queue::new(job_type, tenant), rank)).collect())
    }

    /// Largest first. It reads every ready job, so it is for people and scrapes, not for placement.
    pub async fn backlog(&self) -> Result<Vec<Backlog>, StoreError> {
        let rows = sql("
            SELECT job_type, count(*), greatest(0, date_part('epoch', now() - min(ready_at)))
            FROM jobs WHERE node_id IS NULL GROUP BY job_type ORDER BY count(*) DESC, job_type")
        .rows(&*self.queries().await?)
        .await?;
        let backlog = |(job_type, jobs, oldest_seconds)| Backlog { job_type, jobs, oldest_seconds };
        Ok(rows.into_iter().map(backlog).collect())
    }
}
