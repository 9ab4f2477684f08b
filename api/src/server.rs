//! Starts and stops a dispatcher's process: its background work, and the API in front of it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::JoinSet;
use weir_broker::{Broker, BrokerError, Transport};
use weir_dispatcher::Dispatcher;
use weir_runtime::Runtime;
use weir_runtime::repository::Repository;
use weir_store::upkeep::Retention;
use weir_store::{Store, StoreError};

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
    pub messaging: Messaging,
    /// A host and a port.
    pub listen: String,
    pub access: AccessConfig,
    pub limits: Limits,
    pub retention: Retention,
    pub metrics: Exporter,
}

/// How jobs reach the nodes.
pub enum Messaging {
    /// Over RabbitMQ.
    Cluster { amqp_url: String },
    /// Through memory, to a node in this process. RabbitMQ then serves only the start queue and the event feed.
    InProcess { amqp_url: Option<String> },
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
pub struct Server {
    app: Arc<App>,
    transport: Transport,
    listener: TcpListener,
    address: SocketAddr,
    services: JoinSet<()>,
}

impl Server {
    /// Connects to the servers and applies migrations.
    pub async fn start(config: Config) -> Result<Self, StartError> {
        let cant_listen = |cause| StartError::Listen { address: config.listen.clone(), cause };
        let listener = connections::listen(&config.listen).await.map_err(cant_listen)?;
        let address = listener.local_addr().map_err(cant_listen)?;
        let mut store = Store::connect(&config.database_url).await?;
        store.migrate().await?;
        if let Some(url) = &config.replica_url {
            store = store.with_replica(url).await?;
        }
        let cluster_id = store.cluster_id().await?;
        let (transport, broker) = match &config.messaging {
            Messaging::Cluster { amqp_url } => {
                let broker = Broker::new(amqp_url, &cluster_id)?;
                (Transport::Amqp(broker.clone()), Some(broker))
            }
            Messaging::InProcess { amqp_url } => (
                Transport::in_process(),
                amqp_url.as_ref().map(|url| Broker::new(url, &cluster_id)).transpose()?,
            ),
        };

        let (runtime, mut services) = (Runtime::start(store.clone()), JoinSet::new());
        let app = Arc::new(App {
            access: Access::start(config.access, store, &mut services)?.into(),
            dispatcher: Dispatcher::start(
                &runtime,
                &transport,
                broker.clone(),
                config.retention,
                &mut services,
            )
            .await?,
            admission: Admission::new(config.limits).into(),
            runtime,
            broker: broker.clone(),
            metrics: config.metrics,
            gauges: ClusterGauges::default(),
        });
        if let Some(broker) = broker {
            services.spawn(start_queue::open(app.clone(), broker).await);
        }
        Ok(Self { app, transport, listener, address, services })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// For a node in this process, which shares the parsed models.
    pub fn repository(&self) -> &Repository {
        &self.app.runtime.repository
    }

    pub fn transport(&self) -> Transport {
        self.transport.clone()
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
