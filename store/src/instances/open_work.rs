//! Counts of what is open in the whole cluster.

use crate::sql::{row_of, sql};
use crate::{Result, Store};

/// What is open in all versions of one process.
#[derive(Clone, Debug, diesel::Queryable)]
pub struct OpenWork {
    pub tenant: String,
    pub key: String,
    pub instances: i64,
    pub tasks: i64,
    pub incidents: i64,
}
row_of!(OpenWork: (String, String, i64, i64, i64));

impl Store {
    /// Every deployed process, those with the most incidents and then instances first. It reads every
    /// instance that has not ended.
    pub async fn open_work(&self) -> Result<Vec<OpenWork>> {
        sql("
            SELECT tenant, key, sum(instances)::bigint, sum(tasks)::bigint, sum(incidents)::bigint
            FROM (SELECT tenant, key, count(*), 0::bigint, 0::bigint FROM instances
                  WHERE state IN ('active', 'suspended') GROUP BY 1, 2
                  UNION ALL SELECT tenant, key, 0, count(*), 0 FROM tasks GROUP BY 1, 2
                  UNION ALL SELECT tenant, key, 0, 0, count(*) FROM incidents GROUP BY 1, 2
                  UNION ALL SELECT tenant, key, 0, 0, 0 FROM definitions
            ) AS open(tenant, key, instances, tasks, incidents)
            GROUP BY 1, 2 ORDER BY 5 DESC, 3 DESC, 1, 2")
        .rows(&*self.queries().await?)
        .await
    }

    /// For how many seconds the earliest timer that has not fired has been due.
    pub async fn timer_lag(&self) -> Result<f64> {
        let lag = sql("
            SELECT greatest(0, date_part('epoch', now() - min(due_at)))
            FROM (SELECT DISTINCT tenant FROM definitions) known, LATERAL (
                SELECT due_at FROM timers
                WHERE tenant = known.tenant AND parked_for IS NULL AND isfinite(due_at) ORDER BY due_at LIMIT 1) first");
        lag.row(&*self.queries().await?).await
    }
}
