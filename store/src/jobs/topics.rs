//! Which job types have external workers, so that their jobs are not reported as unserved.

use std::sync::Arc;

use weir_protocol::TypePatterns;

use crate::sql::sql;
use crate::{Result, Store};

impl Store {
    /// Call it at least once a minute while workers ask for these types, which must differ.
    pub async fn note_external_topics(&self, job_types: &[Arc<str>]) -> Result<()> {
        sql("
            WITH forgotten AS (
                DELETE FROM external_topics WHERE job_type IN (
                    SELECT job_type FROM external_topics WHERE asked_at < now() - interval '1 hour'
                    AND job_type <> ALL($1) FOR UPDATE SKIP LOCKED))
            INSERT INTO external_topics SELECT job_type, now() FROM unnest($1) AS job_type ORDER BY job_type
            ON CONFLICT (job_type) DO UPDATE SET asked_at = excluded.asked_at
            WHERE external_topics.asked_at < now() - interval '1 minute'")
        .column(job_types, |job_type| &**job_type)
        .execute_if_any(&*self.queries().await?)
        .await
    }

    /// The types that active nodes serve, and those that external workers are working on or have asked for in the
    /// last five minutes.
    pub async fn types_with_workers(&self) -> Result<TypePatterns> {
        // In a pattern, a star in a topic's name would stand for any text.
        let topics = sql("
            SELECT job_type FROM external_topics WHERE asked_at > now() - interval '5 minutes' AND job_type NOT LIKE '%*%'
            UNION SELECT job_type FROM jobs WHERE state IN ('locked', 'paused') AND NOT suspended
            UNION SELECT unnest(serves) FROM nodes WHERE state = 'active'");
        topics.rows::<String>(&*self.queries().await?).await.map(TypePatterns::new)
    }
}
