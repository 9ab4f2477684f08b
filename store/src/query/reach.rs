//! How far a command's effects on other instances have got.

use weir_engine::InstanceId;

use crate::sql::sql;
use crate::{Store, StoreError};

/// What the running instances below an instance, at any depth, are doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Called {
    None,
    Working,
    /// One of them has an incident, or waits for a person or a message.
    AtRest,
}

impl Store {
    pub async fn called_by(&self, instance: InstanceId) -> Result<Called, StoreError> {
        let at_rest: Option<bool> = sql("
            WITH RECURSIVE called(id) AS (
                SELECT $1 UNION ALL
                SELECT i.id FROM called, LATERAL (SELECT id FROM instances WHERE parent_id = called.id OFFSET 0) i
            )
            SELECT bool_or(EXISTS (SELECT FROM tasks WHERE instance_id = called.id)
                        OR EXISTS (SELECT FROM incidents WHERE instance_id = called.id)
                        OR EXISTS (SELECT FROM listeners WHERE instance_id = called.id))
            FROM called JOIN instances USING (id) WHERE id <> $1 AND ended_at IS NULL")
        .bind(instance.0)
        .row(&*self.job_path().await?)
        .await?;
        Ok(at_rest.map_or(Called::None, |at_rest| if at_rest { Called::AtRest } else { Called::Working }))
    }

    /// The last delivery of a signal that is still to be made, among those numbered up to `latest`.
    pub async fn last_pending_signal(&self, latest: i64) -> Result<Option<i64>, StoreError> {
        sql("SELECT max(id) FROM outbox WHERE id <= $1 AND signal_id IS NOT NULL")
            .bind(latest)
            .row(&*self.job_path().await?)
            .await
    }
}
