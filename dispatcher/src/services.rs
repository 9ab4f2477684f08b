//! Starts a dispatcher's background work.

use std::sync::Arc;

use tokio::task::JoinSet;
use weir_broker::{Broker, BrokerError, Transport};
use weir_runtime::{Runtime, run_relay};
use weir_store::upkeep::Retention;

use crate::activation::JobActivator;
use crate::load_log::LoadLog;
use crate::placement::Placement;
use crate::{feed, upkeep};

/// The parts of the background work that the API talks to.
pub struct Dispatcher {
    pub placement: Arc<Placement>,
    pub activator: JobActivator,
    pub load_log: LoadLog,
}

impl Dispatcher {
    /// Jobs travel by `transport`. Events are published on `broker`, and wait in the database if there is none.
    pub async fn start(
        runtime: &Runtime,
        transport: &Transport,
        broker: Option<Broker>,
        retention: Retention,
        services: &mut JoinSet<()>,
    ) -> Result<Self, BrokerError> {
        let Runtime { store, repository, hub, .. } = runtime;
        let placement = Placement::start(store.clone(), transport, hub.clone(), services).await?;
        let load_log = LoadLog::default();
        services.spawn(load_log.clone().run(placement.clone(), store.clone()));
        services.spawn(run_relay(repository.clone(), hub.clone()));
        services.spawn(upkeep::clean(store.clone()));
        services.spawn(upkeep::delete_expired(store.clone(), retention));
        services.spawn(upkeep::rebuild_indexes(store.clone()));
        services.spawn(feed::run(store.clone(), broker));
        Ok(Self { placement, activator: JobActivator::start(runtime.clone(), services), load_log })
    }
}
