//! A connection outside the pools, for heartbeats and placements, which must never wait for one.

use diesel_async::{AsyncPgConnection, SimpleAsyncConnection};

use crate::{Result, Store};

/// Its commits don't wait for the disk. A heartbeat or a placement that a crash undoes is made
/// again, and the commit of a job's result flushes its placement.
pub(crate) struct DedicatedConnection {
    store: Store,
    idle: Option<AsyncPgConnection>,
}

impl DedicatedConnection {
    pub fn new(store: Store) -> Self {
        Self { store, idle: None }
    }

    /// Hand it back after use. One that is not, because its work failed or was given up, is replaced.
    pub async fn take(&mut self) -> Result<AsyncPgConnection> {
        if let Some(connection) = self.idle.take() {
            return Ok(connection);
        }
        let mut connection = self.store.dedicated().await?;
        connection.batch_execute("SET synchronous_commit = off").await?;
        Ok(connection)
    }

    pub fn hand_back(&mut self, connection: AsyncPgConnection) {
        self.idle = Some(connection);
    }

    pub fn is_connected(&self) -> bool {
        self.idle.is_some()
    }
}
