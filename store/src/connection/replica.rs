//! Serving searches from a standby, but only once it has every commit that was answered before them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::PooledConnection;
use crate::sql::sql;
use crate::{Result, Store, StoreError};

const PATIENCE: Duration = Duration::from_millis(250);
/// How long searches keep to the primary after the replica has let one down.
const REST: Duration = Duration::from_secs(5);

pub(crate) struct Replica {
    store: Store,
    rests_until: Mutex<Instant>,
}

impl Store {
    /// Fails if the replica can't be reached now, or is no standby.
    pub async fn with_replica(mut self, url: &str) -> Result<Self> {
        let store = Self::connect_read_only(url).await.map_err(|error| match error {
            StoreError::Unavailable(cause) => {
                StoreError::Unavailable(format!("the replica is out of reach or is not a standby: {cause}"))
            }
            other => other,
        })?;
        if !sql("SELECT pg_is_in_recovery()").row::<bool>(&*store.queries().await?).await? {
            return Err(not_a_standby());
        }
        self.replica = Some(Arc::new(Replica { store, rests_until: Mutex::new(Instant::now()) }));
        Ok(self)
    }

    /// A connection for a query that only reads.
    pub async fn reader(&self) -> Result<PooledConnection> {
        if let Some(replica) = self.replica.as_ref().filter(|replica| *replica.rest() <= Instant::now()) {
            let flushed = sql("SELECT id, pg_current_wal_flush_lsn()::text FROM cluster");
            let (cluster, position): (String, String) = flushed.row(&*self.queries().await?).await?;
            let cause = match timeout(PATIENCE, replica.caught_up(&cluster, &position)).await {
                Ok(Ok(connection)) => {
                    metrics::counter!("weir_replica_queries_total").increment(1);
                    return Ok(connection);
                }
                Ok(Err(error)) => error.to_string(),
                Err(_) => format!("it did not catch up within {PATIENCE:?}"),
            };
            tracing::warn!(cause, "searches use the primary instead of the replica for now");
            *replica.rest() = Instant::now() + REST;
        }
        self.queries().await
    }
}

fn not_a_standby() -> StoreError {
    StoreError::Unsuitable("the replica URL names a server that is not a standby of this cluster".into())
}

impl Replica {
    async fn caught_up(&self, cluster: &str, position: &str) -> Result<PooledConnection> {
        // On a task of its own, so that a slow login still leaves a connection for the next search.
        let store = self.store.clone();
        let connecting = tokio::spawn(async move { store.queries().await });
        let connection = connecting.await.map_err(|error| StoreError::Unavailable(error.to_string()))??;
        loop {
            // A standby that was promoted, or that follows another cluster, has positions of its own.
            let check = sql("
                SELECT id = $1 AND pg_is_in_recovery(), coalesce(pg_last_wal_replay_lsn() >= $2::pg_lsn, false)
                FROM cluster");
            match check.bind(cluster).bind(position).row(&connection).await? {
                (true, true) => return Ok(connection),
                (true, false) => sleep(Duration::from_millis(2)).await,
                (false, _) => {
                    // By now the URL may lead to another standby.
                    drop(PooledConnection::take(connection));
                    return Err(not_a_standby());
                }
            }
        }
    }

    fn rest(&self) -> std::sync::MutexGuard<'_, Instant> {
        self.rests_until.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
