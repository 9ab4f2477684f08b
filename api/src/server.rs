//! Starting and stopping a dispatcher.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinSet;
use weir_broker::{Broker, BrokerError};
use weir_dispatcher::external::External;
use weir_dispatcher::load_log::LoadLog;
use weir_dispatcher::placement::Placement;
use weir_dispatcher::{feed, relay, retention, upkeep};
use weir_runtime::Runtime;
use weir_store::{Retention, Store, StoreError};

use crate::app::App;
use crate::http::admission::{Admission, Limits};
use crate::http::auth::{Access, AccessConfig, AccessError};
use crate::http::connections;
use crate::metrics::{ClusterGauges, Exporter};
use crate::{camunda, router, start_queue};

/// How long requests in flight get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(10);

pub struct Config {
    pub database_url: String,
    /// A standby that serves searches.
    pub replica_url: Option<String>,
    pub amqp_url: String,
    /// A host and a port.
    pub listen: String,
    pub access: AccessConfig,
    pub limits: Limits,
    pub retention: Retention,
    pub metrics: Exporter,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error("can't listen on {address}: {cause}")]
    Listen { address: String, cause: std::io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
}

/// A dispatcher whose background work is running, and that has its port.
pub struct Dispatcher {
    app: Arc<App>,
    listener: TcpListener,
    address: SocketAddr,
    services: JoinSet<()>,
}

impl Dispatcher {
    /// Connects to both servers and applies migrations.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        let cant_listen = |cause| StartError::Listen { address: config.listen.clone(), cause };
        let listener = connections::listen(&config.listen).await.map_err(cant_listen)?;
        let address = listener.local_addr().map_err(cant_listen)?;
        let mut store = Store::connect(&config.database_url).await?;
        store.migrate().await?;
        if let Some(url) = &config.replica_url {
            store = store.with_replica(url).await?;
        }
        let broker = Broker::new(&config.amqp_url, &store.cluster_id().await?)?;

        let runtime = Runtime::start(store.clone());
        let (hub, stopping) = (runtime.hub.clone(), runtime.stopping.clone());
        let mut services = JoinSet::new();
        services.spawn(relay::run(store.clone(), hub.clone()));
        services.spawn(upkeep::run(store.clone()));
        services.spawn(retention::delete_expired(store.clone(), config.retention));
        services.spawn(retention::rebuild_indexes(store.clone()));
        services.spawn(feed::run(store.clone(), broker.clone()));
        let app = App {
            external: External::start(store.clone(), hub.clone(), stopping.clone(), &mut services),
            access: Access::start(config.access, store.clone(), &mut services)?.into(),
            placement: Placement::start(store.clone(), &broker, hub.clone(), &mut services).await?,
            admission: Admission::new(config.limits).into(),
            runtime,
            broker,
            load_log: LoadLog::default(),
            metrics: config.metrics,
            gauges: ClusterGauges::default(),
        };
        let app = Arc::new(app);
        services.spawn(start_queue::open(app.clone()).await);
        services.spawn(app.load_log.clone().run(app.placement.clone(), app.runtime.store.clone()));
        Ok(Self { app, listener, address, services })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` resolves, then answers the requests in flight.
    pub async fn serve(mut self, stop: impl Future<Output = ()>) -> std::io::Result<()> {
        let stopping = self.app.runtime.stopping.clone();
        let patience = self.app.admission.limits.client_timeout;
        let serving = connections::serve(
            self.listener,
            router::build(self.app),
            camunda::drop_spare_slashes,
            patience,
            stopping.clone(),
        );
        let stopped = async {
            stop.await;
            stopping.cancel();
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            () = serving => Ok(()),
            () = stopped => Ok(()),
            // Without its timers a dispatcher would look well and leave instances stuck.
            Some(Err(panic)) = self.services.join_next() => Err(std::io::Error::other(panic)),
        }
    }
}
