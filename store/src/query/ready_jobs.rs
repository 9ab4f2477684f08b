//! Bounded looks at the jobs that no node has, cheap enough to repeat while there are millions.

use std::sync::Arc;

use jiff::Timestamp;

use crate::sql::sql;
use crate::{Store, StoreError, Tenant};

pub struct ReadyJobs {
    pub job_type: String,
    pub jobs: i64,
    pub since: Timestamp,
}

impl Store {
    pub async fn count_backlog(&self, most: i64) -> Result<i64, StoreError> {
        sql("SELECT count(*) FROM (SELECT FROM jobs WHERE node_id IS NULL LIMIT $1) ready")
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
    ) -> Result<Vec<ReadyJobs>, StoreError> {
        let rows = sql("
            SELECT name, count(*), min(ready_at) FROM unnest($1) name, LATERAL (
                SELECT ready_at FROM jobs WHERE node_id IS NULL AND job_type = name AND tenant = $2
                ORDER BY rank LIMIT $3) ready
            GROUP BY name ORDER BY count(*) DESC, name")
        .column(types, |name| &**name)
        .bind(tenant.as_str())
        .bind(most)
        .rows_if_any(&*self.queries().await?)
        .await?;
        Ok(rows.into_iter().map(|(job_type, jobs, since)| ReadyJobs { job_type, jobs, since }).collect())
    }
}
