//! Starting and stopping a worker.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{ConstantBuilder, ExponentialBuilder, Retryable};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use weir_broker::{Broker, BrokerError};
use weir_store::cluster::{NODE_TIMEOUT, NodeState};
use weir_store::{Store, StoreError};

use crate::Handlers;
use crate::node::{End, Node};

pub const DEFAULT_SLOTS: u32 = 32;
pub const MAX_SLOTS: u32 = 10_000;
const MAX_NAME: usize = 255;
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

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("the variable {0} is not set")]
    Unset(&'static str),
    #[error("a worker's name takes 1 to {MAX_NAME} characters, and no control characters")]
    Name,
    #[error("a worker takes 1 to {MAX_SLOTS} slots, not {0}")]
    Slots(u32),
    #[error("a worker's weight must be from 0.001 to 1000, not {0}")]
    Weight(f64),
    #[error("a worker named {0:?} is already running in this cluster; give this one another --name")]
    NameTaken(String),
    #[error("can't read this machine's load: {0}")]
    Machine(#[from] sysinfo::Error),
    #[error("the worker hit a bug: {0}")]
    Panic(#[from] tokio::task::JoinError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
}

/// What all incarnations of a worker share.
pub(crate) struct Site {
    pub name: Arc<str>,
    pub cluster_id: Arc<str>,
    pub slots: u32,
    pub weight: f64,
    pub handlers: Handlers,
    pub store: Store,
    pub broker: Broker,
    pub metrics_address: Option<String>,
    /// The last heartbeat, if both servers were in reach then.
    pub in_touch: watch::Sender<Option<Instant>>,
}

/// A node that has joined its cluster.
pub struct Worker {
    site: Arc<Site>,
    node: Node,
}

impl Worker {
    /// Fails if a server is out of reach now. Later outages are ridden out.
    pub async fn start(config: Config) -> Result<Self, WorkerError> {
        Self::start_scraped_at(config, None).await
    }

    /// The same for a process that serves metrics, at a host and port that dispatchers pass on to Prometheus.
    pub async fn start_scraped_at(
        config: Config,
        metrics_address: Option<String>,
    ) -> Result<Self, WorkerError> {
        let Config { database_url, amqp_url, name, slots, weight, handlers } = config;
        if !(1..=MAX_NAME).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(WorkerError::Name);
        } else if !(1..=MAX_SLOTS).contains(&slots) {
            return Err(WorkerError::Slots(slots));
        } else if !(0.001..=1000.0).contains(&weight) {
            return Err(WorkerError::Weight(weight));
        }
        let store = Store::connect(&database_url).await?;
        let is_unmigrated = |error: &StoreError| matches!(error, StoreError::NotMigrated);
        if store.check_schema().await.is_err_and(|error| is_unmigrated(&error)) {
            tracing::info!("waiting for a dispatcher to create the schema");
        }
        (|| store.check_schema()).retry(SCHEMA_PATIENCE).when(is_unmigrated).await?;
        let cluster_id: Arc<str> = store.cluster_id().await?.into();
        let broker = Broker::new(&amqp_url, &cluster_id)?;
        let site = Arc::new(Site {
            name: name.into(),
            cluster_id,
            slots,
            weight,
            handlers,
            store,
            broker,
            metrics_address,
            in_touch: watch::Sender::new(Some(Instant::now())),
        });
        let node = Node::join(site.clone(), NodeState::Active).await?;
        Ok(Self { site, node })
    }

    /// Tells at any later time whether the node is a member that reaches both servers.
    pub fn readiness(&self) -> impl Fn() -> bool + Clone + Send + Sync + use<> {
        let in_touch = self.site.in_touch.subscribe();
        move || in_touch.borrow().is_some_and(|at| at.elapsed() < NODE_TIMEOUT)
    }

    /// Runs jobs until `stop` is cancelled. Then it gives back those that it has not started, and
    /// returns once the others are committed.
    pub async fn run(self, stop: CancellationToken) -> Result<(), WorkerError> {
        let Self { site, mut node } = self;
        while let End::Lost { was } = tokio::spawn(node.run(stop.clone())).await?? {
            tracing::warn!("the cluster gave this node up as lost and moved its jobs; joining again");
            match stop.run_until_cancelled(rejoin(&site, was)).await {
                Some(joined) => node = joined?,
                None => break,
            }
        }
        Ok(())
    }
}

async fn rejoin(site: &Arc<Site>, state: NodeState) -> Result<Node, WorkerError> {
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
    let join = || Node::join(site.clone(), state);
    join.retry(THROUGH_OUTAGE).when(may_pass).notify(|error, _| tracing::warn!("{error}")).await
}
