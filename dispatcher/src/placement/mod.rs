//! Gives ready jobs to nodes, and takes them from nodes that are lost.

mod broker_probe;
mod placer;
mod ready_job_poller;
mod rescuer;
mod roster;
mod round;
mod tenant_order;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use weir_broker::{BrokerError, Publisher, Transport};
use weir_protocol::{Broadcast, LoadReport, NodeCommand, NodeId, Notification};
use weir_runtime::NotificationHub;
use weir_store::Store;

use placer::Placer;
pub use roster::{NodeStatus, Standing, average_load};

/// A dispatcher's part in placement, as its API sees it.
pub struct Placement {
    store: Store,
    publisher: Publisher,
    /// Tells this dispatcher's broadcasts from those of others.
    sender: u64,
    /// Its own broadcasts come back to it.
    is_delivering: AtomicBool,
    /// Each node's last report and when it came, if that was lately.
    reports: Mutex<HashMap<NodeId, (LoadReport, Instant)>>,
    cluster_changed: Notify,
}

impl Placement {
    /// Fails if RabbitMQ is out of reach now. Later outages are ridden out.
    pub(crate) async fn start(
        store: Store,
        transport: &Transport,
        hub: NotificationHub,
        services: &mut JoinSet<()>,
    ) -> Result<Arc<Self>, BrokerError> {
        let inbox = transport.dispatcher_inbox().await?;
        let placement = Arc::new(Self {
            store,
            publisher: transport.publisher().await?,
            sender: rand::random(),
            is_delivering: AtomicBool::new(true),
            reports: Mutex::default(),
            cluster_changed: Notify::new(),
        });
        let (found, polled) = mpsc::channel(1);
        services.spawn(ready_job_poller::run(placement.store.clone(), found));
        services.spawn(Placer::new(placement.clone(), inbox, hub.clone()).run(polled));
        services.spawn(rescuer::end_frozen_sessions(placement.store.clone()));
        services.spawn(rescuer::run(placement.clone(), hub));
        Ok(placement)
    }

    pub fn uses_rabbitmq(&self) -> bool {
        matches!(self.publisher, Publisher::Amqp(_))
    }

    /// Whether the transport takes and delivers messages.
    pub fn is_connected(&self) -> bool {
        self.publisher.is_open() && self.is_delivering.load(Ordering::Relaxed)
    }

    /// Has every dispatcher read the nodes and settings again now, instead of within a second.
    pub fn announce_change(&self) {
        self.cluster_changed.notify_one();
        self.broadcast(Notification::default(), true);
    }

    /// The same for a node.
    pub fn refresh_node(&self, node: NodeId) {
        self.publisher.send(node, NodeCommand::Refresh);
    }

    fn broadcast(&self, notification: Notification, cluster_changed: bool) {
        let sender = self.sender;
        self.publisher.broadcast(Broadcast::Dispatcher { sender, notification, cluster_changed });
    }

    fn reports(&self) -> MutexGuard<'_, HashMap<NodeId, (LoadReport, Instant)>> {
        self.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
