//! Starting and stopping a worker.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{ConstantBuilder, ExponentialBuilder, Retryable};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use weir_broker::{Broker, Transport};
use weir_runtime::repository::Repository;
use weir_store::nodes::{NODE_TIMEOUT, NodeState};
use weir_store::{Store, StoreError};

use crate::node::{End, Node, NodeContext, NodeSettings};
use crate::{Handlers, WorkerError};

pub const DEFAULT_SLOTS: u32 = 32;
/// A worker may start beside the first dispatcher, which has yet to create the schema.
const SCHEMA_PATIENCE: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(250)).with_max_times(120);
const THROUGH_OUTAGE: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(100))
    .with_max_delay(Duration::from_secs(2))
    .with_jitter()
    .without_max_times();

pub struct Config {
    pub database_url: String,
    pub amqp_url: String,
    /// Unique among the cluster's running workers.
    pub name: String,
    /// How many jobs run at once.
    pub slots: u32,
    /// The node's capacity relative to others.
    pub weight: f64,
    pub handlers: Handlers,
}

impl Config {
    /// Takes the servers from `WEIR_DATABASE_URL` and `WEIR_AMQP_URL`, and a name from `WEIR_NAME` if it is set.
    pub fn from_env(name: &str, handlers: Handlers) -> Result<Self, WorkerError> {
        let variable =
            |name| std::env::var(name).ok().filter(|value| !value.is_empty()).ok_or(WorkerError::Unset(name));
        Ok(Self {
            database_url: variable("WEIR_DATABASE_URL")?,
            amqp_url: variable("WEIR_AMQP_URL")?,
            name: variable("WEIR_NAME").unwrap_or_else(|_| name.to_owned()),
            slots: DEFAULT_SLOTS,
            weight: 1.0,
            handlers,
        })
    }
}

/// A node that has joined its cluster.
pub struct Worker {
    context: Arc<NodeContext>,
    node: Node,
}

impl Worker {
    /// Fails if a server is out of reach now. Later outages are ridden out.
    pub async fn start(config: Config) -> Result<Self, WorkerError> {
        let Config { database_url, amqp_url, name, slots, weight, handlers } = config;
        let settings = NodeSettings { name, slots, weight, handlers, metrics_address: None };
        Self::connect(settings, &database_url, &amqp_url).await
    }

    /// The same with all of a node's settings.
    pub async fn connect(
        settings: NodeSettings,
        database_url: &str,
        amqp_url: &str,
    ) -> Result<Self, WorkerError> {
        settings.check()?;
        let store = Store::connect(database_url).await?;
        let is_unmigrated = |error: &StoreError| matches!(error, StoreError::NotMigrated);
        if store.check_schema().await.is_err_and(|error| is_unmigrated(&error)) {
            tracing::info!("waiting for a dispatcher to create the schema");
        }
        (|| store.check_schema()).retry(SCHEMA_PATIENCE).when(is_unmigrated).await?;
        let broker = Broker::new(amqp_url, &store.cluster_id().await?)?;
        Self::join(settings, Repository::new(store), Transport::Amqp(broker)).await
    }

    /// For a process that has opened the database and a transport already. The settings must have been checked.
    pub async fn join(
        settings: NodeSettings,
        repository: Repository,
        transport: Transport,
    ) -> Result<Self, WorkerError> {
        settings.handlers.start_programs();
        let cluster_id = repository.store.cluster_id().await?.into();
        let last_connected = watch::Sender::new(Some(Instant::now()));
        let context = Arc::new(NodeContext { settings, cluster_id, repository, transport, last_connected });
        let node = Node::join(context.clone(), NodeState::Active).await?;
        Ok(Self { context, node })
    }

    /// Tells at any later time whether the node is a member that reaches both servers.
    pub fn readiness(&self) -> impl Fn() -> bool + Clone + Send + Sync + use<> {
        let last_connected = self.context.last_connected.subscribe();
        move || last_connected.borrow().is_some_and(|at| at.elapsed() < NODE_TIMEOUT)
    }

    /// Runs jobs until `stop` is cancelled. Then it gives back those that it has not started, and
    /// returns once the others are committed.
    pub async fn run(self, stop: CancellationToken) -> Result<(), WorkerError> {
        let Self { context, mut node } = self;
        while let End::Lost { was } = tokio::spawn(node.run(stop.clone())).await?? {
            tracing::warn!("the cluster gave this node up as lost and moved its jobs; joining again");
            match stop.run_until_cancelled(rejoin(&context, was)).await {
                Some(joined) => node = joined?,
                None => break,
            }
        }
        Ok(())
    }
}

async fn rejoin(context: &Arc<NodeContext>, state: NodeState) -> Result<Node, WorkerError> {
    let mut last_outage: Option<Instant> = None;
    let may_pass = |error: &WorkerError| match error {
        WorkerError::Store(StoreError::Unavailable(_)) | WorkerError::Broker(_) => {
            last_outage = Some(Instant::now());
            true
        }
        // An attempt that was cut short keeps the name until its heartbeat is overdue.
        WorkerError::NameTaken(_) => last_outage.is_some_and(|at| at.elapsed() < 2 * NODE_TIMEOUT),
        _ => false,
    };
    let join = || Node::join(context.clone(), state);
    join.retry(THROUGH_OUTAGE).when(may_pass).notify(|error, _| tracing::warn!("{error}")).await
}
