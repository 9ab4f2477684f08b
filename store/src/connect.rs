//! Connections to Postgres, in one pool for the job path and another for queries.

use std::sync::Arc;
use std::time::Duration;

use diesel::{ConnectionError, ConnectionResult};
use diesel_async::pooled_connection::deadpool::{Object, Pool};
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, ManagerConfig, RecyclingMethod};
use diesel_async::{AsyncPgConnection, SimpleAsyncConnection};
use futures_util::FutureExt;
use tokio_postgres::NoTls;
use tokio_postgres::config::Host;

use crate::StoreError;
use crate::definitions::Definitions;
use crate::error::root_cause;
use crate::lookups::Lookups;
use crate::renewal::Renewal;
use crate::replica::Replica;
use crate::server_url::ServerUrl;
use crate::sql::sql;

const POOL_SIZE: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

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

pub(crate) type Connection = Object<AsyncPgConnection>;

/// A handle on one cluster's database. Clones share their connections and parsed models.
#[derive(Clone)]
pub struct Store {
    url: Arc<ServerUrl>,
    job_path: Pool<AsyncPgConnection>,
    queries: Pool<AsyncPgConnection>,
    pub(crate) renewal: Arc<Renewal>,
    pub(crate) definitions: Arc<Definitions>,
    pub(crate) replica: Option<Arc<Replica>>,
    pub(crate) lookups: Arc<Lookups>,
}

impl Store {
    /// Fails if the server can't be reached. Follow it with `migrate` or `check_schema`.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let ServerUrl { mut config, tls } = ServerUrl::parse(url)?;
        // Frozen sessions are ended by this name, so it must differ from that of a `pg_dump` with the same URL.
        let name = config.get_application_name().map_or("weir".into(), |given| format!("weir {given}"));
        config.application_name(name);
        config.keepalives_idle(Duration::from_secs(10)).tcp_user_timeout(Duration::from_secs(20));
        let url = Arc::new(ServerUrl { config, tls });
        let (job_path, queries) = (pool(&url, JOB_PATH_SESSION)?, pool(&url, QUERY_SESSION)?);
        let store = Self {
            renewal: Renewal::of([job_path.clone(), queries.clone()]),
            job_path,
            queries,
            definitions: Arc::default(),
            replica: None,
            lookups: Arc::default(),
            url,
        };
        drop(store.job_path().await?);
        Ok(store)
    }

    pub async fn cluster_id(&self) -> Result<String, StoreError> {
        sql("SELECT id FROM cluster").row(&*self.job_path().await?).await
    }

    /// A pooled connection whose statements use index lookups only.
    pub(crate) async fn job_path(&self) -> Result<Connection, StoreError> {
        self.in_time(self.job_path.get()).await
    }

    pub(crate) async fn queries(&self) -> Result<Connection, StoreError> {
        self.in_time(self.queries.get()).await
    }

    /// A connection outside the pools, for work that must not queue behind others.
    pub(crate) async fn dedicated(&self) -> Result<AsyncPgConnection, StoreError> {
        self.in_time(open(self.url.clone(), JOB_PATH_SESSION)).await
    }

    async fn in_time<T, E: std::error::Error + 'static>(
        &self,
        connecting: impl Future<Output = Result<T, E>>,
    ) -> Result<T, StoreError> {
        let cause = match tokio::time::timeout(CONNECT_TIMEOUT, connecting).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) => root_cause(&error),
            Err(_) => format!("no connection within {CONNECT_TIMEOUT:?}"),
        };
        Err(StoreError::Unavailable(format!("{}: {cause}", self.server())))
    }

    /// Where the server is, without the credentials.
    fn server(&self) -> String {
        let host = match self.url.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(path)) => path.display().to_string(),
            None => String::new(),
        };
        format!("{host}:{}", self.url.config.get_ports().first().unwrap_or(&5432))
    }
}

fn pool(url: &Arc<ServerUrl>, session: &'static str) -> Result<Pool<AsyncPgConnection>, StoreError> {
    let url = url.clone();
    let mut manager = ManagerConfig::default();
    manager.recycling_method = RecyclingMethod::Fast;
    manager.custom_setup = Box::new(move |_| open(url.clone(), session).boxed());
    Pool::builder(AsyncDieselConnectionManager::new_with_config("", manager))
        .max_size(POOL_SIZE)
        .build()
        .map_err(|error| StoreError::Unsuitable(error.to_string()))
}

async fn open(url: Arc<ServerUrl>, session: &'static str) -> ConnectionResult<AsyncPgConnection> {
    let refused = |error| ConnectionError::BadConnection(root_cause(&error));
    let mut connection = if let Some(tls) = &url.tls {
        let (client, socket) = url.config.connect(tls.clone()).await.map_err(refused)?;
        AsyncPgConnection::try_from_client_and_connection(client, socket).await?
    } else {
        let (client, socket) = url.config.connect(NoTls).await.map_err(refused)?;
        AsyncPgConnection::try_from_client_and_connection(client, socket).await?
    };
    connection
        .batch_execute(&format!("{EVERY_SESSION}{session}"))
        .await
        .map_err(ConnectionError::CouldntSetupConfiguration)?;
    Ok(connection)
}
