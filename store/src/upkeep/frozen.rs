//! Ending the sessions of processes that froze in the middle of a statement.

use crate::sql::sql;
use crate::{Result, Store};

impl Store {
    /// Postgres itself ends a transaction that is idle, but waits for ever, with its locks, for the
    /// rest of a statement or for room to send the answer. Returns how many sessions were ended.
    pub async fn end_frozen_sessions(&self) -> Result<usize> {
        sql("
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE (datname, usename, application_name)
                = (current_database(), current_user, current_setting('application_name'))
              AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
              AND state_change < now() - interval '10 seconds'")
        .execute(&*self.job_path().await?)
        .await
    }
}
