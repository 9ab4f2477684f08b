//! Removing expired rows and dead rows.

use diesel_async::SimpleAsyncConnection;

use crate::sql::sql;
use crate::{Result, Store, StoreError};

/// How many rows one round of expiry removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Expired {
    pub idempotency_keys: usize,
    pub held_messages: usize,
    pub signals: usize,
}

impl Store {
    /// Removes a bounded number of rows that are past their use.
    pub async fn expire(&self) -> Result<Expired> {
        let connection = self.job_path().await?;
        let idempotency_keys = sql("
            DELETE FROM idempotency_keys WHERE ctid = ANY(ARRAY(
                SELECT ctid FROM idempotency_keys WHERE created_at < now() - interval '24 hours'
                LIMIT 100000 FOR UPDATE SKIP LOCKED))");
        let held_messages = sql("
            DELETE FROM held_messages WHERE id = ANY(ARRAY(
                SELECT id FROM held_messages WHERE expires_at < now() AND parked_for IS NULL
                LIMIT 100000 FOR UPDATE SKIP LOCKED))");
        let signals = sql("
            DELETE FROM signals WHERE NOT EXISTS (SELECT FROM outbox WHERE signal_id = signals.id OFFSET 0)");
        Ok(Expired {
            idempotency_keys: idempotency_keys.execute(&connection).await?,
            held_messages: held_messages.execute(&connection).await?,
            signals: signals.execute(&connection).await?,
        })
    }

    /// Vacuums the queue tables that need it and returns how many did. They turn over in seconds,
    /// while autovacuum looks once a minute, and every scan from their front wades through the dead.
    pub async fn vacuum_queues(&self) -> Result<usize> {
        let bloated: Vec<String> = sql("
            SELECT name FROM unnest(ARRAY['jobs', 'leases', 'timers', 'outbox', 'unmatched', 'events']) AS name
            WHERE pg_stat_get_dead_tuples(name::regclass) > 20000 + pg_stat_get_live_tuples(name::regclass)")
        .rows(&*self.queries().await?)
        .await?;
        if bloated.is_empty() {
            return Ok(0);
        }
        // A pooled session would keep the memory of its largest vacuum, and cut a long one off.
        let mut connection = self.dedicated().await?;
        for table in &bloated {
            connection
                .batch_execute(&format!("VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON, PARALLEL 0) {table}"))
                .await?;
        }
        Ok(bloated.len())
    }

    /// Succeeds if the database takes writes.
    pub async fn check_writable(&self) -> Result<()> {
        let read_only: bool = sql("SELECT current_setting('transaction_read_only')::boolean")
            .row(&*self.job_path().await?)
            .await?;
        if read_only { Err(StoreError::Unavailable("the server is read-only".into())) } else { Ok(()) }
    }
}
