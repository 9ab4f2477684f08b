//! Connections to Postgres, in one pool for the job path and another for queries.

use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::QueueMode;
use diesel::ConnectionError;
use diesel::connection::{Instrumentation, InstrumentationEvent};
use diesel_async::pooled_connection::deadpool::{Object, Pool};
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, ManagerConfig, RecyclingMethod};
use diesel_async::{AsyncConnection, AsyncPgConnection, SimpleAsyncConnection};
use futures_util::{FutureExt, TryFutureExt};
use tokio::task::AbortHandle;
use tokio_postgres::config::TargetSessionAttrs;

use super::renewal::Renewal;
use super::replica::Replica;
use crate::error::root_cause;
use crate::server::{CONNECT_TIMEOUT, Primary, Server};
use crate::sql::sql;
use crate::{Result, StoreError};

const POOL_SIZE: usize = 8;

/// A process that froze or vanished must not keep its locks, and an answered request must survive a
/// crash even on a server whose default is not to wait for the disk.
const EVERY_SESSION: &str = "
    SET idle_in_transaction_session_timeout = '10s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 5;
    SET tcp_user_timeout = '20s';
    SET default_transaction_isolation = 'read committed';
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

/// Queue tables swing between empty and huge, so statistics mislead. Every statement of the job
/// path is right as index lookups in a nested loop, and is planned so once.
///
/// Joins to those tables compare the first key column with `= ANY(ARRAY[x])`. A plain `=` lets the
/// planner walk the whole index instead, which it does if the last vacuum found few rows.
///
/// Postgres's default compression takes several times as long as all else in storing a large variable.
const JOB_PATH_SESSION: &str = "
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_hashjoin = off;
    SET enable_mergejoin = off;
    SET enable_material = off;
    SET enable_memoize = off;
    SET max_parallel_workers_per_gather = 0;
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals);";

/// How selective a filter is depends on its value. A page is done before parallel workers would start.
const QUERY_SESSION: &str = "
    SET plan_cache_mode = force_custom_plan;
    SET statement_timeout = '30s';
    SET random_page_cost = 1.1;
    SET max_parallel_workers_per_gather = 0;";

/// It goes back to its pool when it is dropped.
pub type PooledConnection = Object<AsyncPgConnection>;

/// A handle on one cluster's database. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    connector: Connector,
    job_path: Pool<AsyncPgConnection>,
    queries: Pool<AsyncPgConnection>,
    renewal: Arc<Renewal>,
    pub(crate) replica: Option<Arc<Replica>>,
}

impl Store {
    /// Fails if no server that takes writes can be reached. Follow it with `migrate` or `check_schema`.
    pub async fn connect(url: &str) -> Result<Self> {
        // A pooled connection to a standby would stay in its pool after the address had moved on.
        let server = Arc::new(Server::new(url, TargetSessionAttrs::ReadWrite)?);
        Self::on(Connector { primary: Some(Primary::follow(server.clone())), server }).await
    }

    pub(crate) async fn connect_read_only(url: &str) -> Result<Self> {
        let server = Arc::new(Server::new(url, TargetSessionAttrs::ReadOnly)?);
        Self::on(Connector { primary: None, server }).await
    }

    async fn on(connector: Connector) -> Result<Self> {
        // First, so that no setting of Weir's is left in a session that others share.
        connector.in_time(connector.server.check_own_sessions()).await?;
        let (job_path, queries) = (connector.pool(JOB_PATH_SESSION)?, connector.pool(QUERY_SESSION)?);
        let renewal = Renewal::of([job_path.clone(), queries.clone()]);
        let store = Self { renewal, job_path, queries, replica: None, connector };
        drop(store.job_path().await?);
        Ok(store)
    }

    /// The same database, behind connections that nobody else can use up.
    pub fn with_own_pools(&self) -> Self {
        let pool = |settings| self.connector.pool(settings).expect("such a pool was built at the start");
        let (job_path, queries) = (pool(JOB_PATH_SESSION), pool(QUERY_SESSION));
        Self { renewal: Renewal::of([job_path.clone(), queries.clone()]), job_path, queries, ..self.clone() }
    }

    pub async fn cluster_id(&self) -> Result<String> {
        sql("SELECT id FROM cluster").row(&*self.job_path().await?).await
    }

    /// How long this process has been using the present primary.
    pub fn time_on_primary(&self) -> Duration {
        self.connector.primary.as_ref().map_or(Duration::ZERO, |primary| primary.in_use_for())
    }

    /// Call it when this much has passed through a connection, whose buffers may then be worth giving back.
    pub fn note_transfer(&self, bytes: usize) {
        self.renewal.note_transfer(bytes);
    }

    /// A connection for commits and other short statements. It uses index lookups only.
    pub async fn job_path(&self) -> Result<PooledConnection> {
        self.connector.take_from(&self.job_path).await
    }

    /// A connection for reads that may take long, and whose plans depend on their values.
    pub async fn queries(&self) -> Result<PooledConnection> {
        self.connector.take_from(&self.queries).await
    }

    /// A connection outside the pools, for work that must not queue behind others.
    pub(crate) async fn dedicated(&self) -> Result<AsyncPgConnection> {
        self.connector.in_time(self.connector.clone().open(JOB_PATH_SESSION)).await
    }
}

/// Opens every connection of a store.
#[derive(Clone)]
struct Connector {
    server: Arc<Server>,
    /// Absent for a replica, whose URL may lead to several standbys at once.
    primary: Option<Arc<Primary>>,
}

impl Connector {
    fn pool(&self, settings: &'static str) -> Result<Pool<AsyncPgConnection>> {
        let connector = self.clone();
        let mut manager = ManagerConfig::default();
        manager.recycling_method = RecyclingMethod::Fast;
        manager.custom_setup = Box::new(move |_| {
            let opening = connector.clone().open(settings);
            let cause = |error| match error {
                StoreError::Unavailable(cause) => cause,
                other => other.to_string(),
            };
            opening.map_err(move |error| ConnectionError::BadConnection(cause(error))).boxed()
        });
        Pool::builder(AsyncDieselConnectionManager::new_with_config("", manager))
            .max_size(POOL_SIZE)
            // The session that was used last has its statements prepared, and its memory in the CPU's caches.
            .queue_mode(QueueMode::Lifo)
            .build()
            .map_err(|error| StoreError::Unsuitable(error.to_string()))
    }

    async fn take_from(&self, pool: &Pool<AsyncPgConnection>) -> Result<PooledConnection> {
        self.in_time(pool.get().map_err(|error| StoreError::Unavailable(root_cause(&error)))).await
    }

    async fn open(self, settings: &'static str) -> Result<AsyncPgConnection> {
        let session = self.server.open().await?;
        let closer = CloseOnDrop(session.socket.clone());
        if let Some(primary) = &self.primary {
            primary.register(&session).await?;
        }
        let failed = |cause| StoreError::Unavailable(format!("{}: {cause}", self.server.name()));
        let mut connection =
            AsyncPgConnection::try_from(session.client).await.map_err(|error| failed(root_cause(&error)))?;
        connection.set_instrumentation(closer);
        let settings = format!("{EVERY_SESSION}{settings}");
        connection.batch_execute(&settings).await.map_err(|error| failed(root_cause(&error)))?;
        Ok(connection)
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout(CONNECT_TIMEOUT, work).await.unwrap_or_else(|_| {
            let server = self.server.name();
            Err(StoreError::Unavailable(format!("{server}: no connection within {CONNECT_TIMEOUT:?}")))
        })
    }
}

/// The driver keeps a dropped connection open until its last statement is answered, which a server that
/// hangs never does. Instrumentation is the only value of ours that Diesel drops with a connection.
struct CloseOnDrop(AbortHandle);

impl Instrumentation for CloseOnDrop {
    fn on_connection_event(&mut self, _: InstrumentationEvent<'_>) {}
}

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
