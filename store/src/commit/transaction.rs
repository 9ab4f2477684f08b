//! The transaction of a group commit. Unlike Diesel's, it spends no round trip on its `BEGIN`.

use diesel_async::SimpleAsyncConnection;
use futures_util::TryFutureExt;
use futures_util::future::try_join;

use crate::connection::PooledConnection;
use crate::{Connection, Result, StoreError};

pub struct Transaction {
    /// Absent only while it is being dropped.
    connection: Option<PooledConnection>,
    /// Postgres may still have it open.
    is_open: bool,
}

impl Transaction {
    pub fn new(connection: PooledConnection) -> Self {
        Self { connection: Some(connection), is_open: false }
    }

    pub fn connection(&self) -> &Connection {
        self.connection.as_ref().expect("it has not been dropped")
    }

    /// Sends the statements of `first` right behind the `BEGIN`. Should that fail, they run outside any
    /// transaction, so they may only take locks and do what is harmless on its own.
    pub async fn begin_with<T>(&mut self, first: impl AsyncFnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.is_open = true;
        let mut connection = self.connection();
        let begin = connection.batch_execute("BEGIN").map_err(StoreError::from);
        Ok(try_join(begin, first(self.connection())).await?.1)
    }

    pub async fn commit(&mut self) -> Result<()> {
        self.end("COMMIT").await
    }

    pub async fn roll_back(&mut self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(&mut self, statement: &str) -> Result<()> {
        self.connection().batch_execute(statement).await?;
        self.is_open = false;
        Ok(())
    }
}

/// Closing the connection ends an open transaction, which must not reach the pool's next user.
impl Drop for Transaction {
    fn drop(&mut self) {
        drop(self.connection.take_if(|_| self.is_open).map(PooledConnection::take));
    }
}
