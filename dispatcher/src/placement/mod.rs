//! Gives ready jobs to nodes, and takes them from nodes that are lost.

mod echo;
mod fronts;
mod placer;
pub mod policy;
mod rescuer;
mod roster;
mod round;
mod surveyor;
mod turns;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use weir_broker::{Address, Broker, BrokerError, Bulletin, Inbox, NodeId, Order, Outbox, Report};
use weir_runtime::NotificationHub;
use weir_store::{News, Store};

use placer::Placer;
pub use roster::{NodeStatus, Standing, average_load};

/// A dispatcher's part in placement, as its API sees it.
pub struct Placement {
    store: Store,
    outbox: Outbox,
    /// Tells this dispatcher's bulletins from those of others.
    sender: u64,
    /// Its own bulletins come back to it.
    has_echo: AtomicBool,
    /// Each node's last report and when it came, if that was lately.
    reports: Mutex<HashMap<NodeId, (Report, Instant)>>,
    cluster_changed: Notify,
}

impl Placement {
    /// Fails if RabbitMQ is out of reach now. Later outages are ridden out.
    pub async fn start(
        store: Store,
        broker: &Broker,
        hub: NotificationHub,
        services: &mut JoinSet<()>,
    ) -> Result<Arc<Self>, BrokerError> {
        let inbox = Inbox::open(broker, Address::Dispatchers).await?;
        let placement = Arc::new(Self {
            store,
            outbox: Outbox::open(broker).await?,
            sender: rand::random(),
            has_echo: AtomicBool::new(true),
            reports: Mutex::default(),
            cluster_changed: Notify::new(),
        });
        let (surveyed, surveys) = mpsc::channel(1);
        services.spawn(surveyor::run(placement.store.clone(), surveyed));
        services.spawn(Placer::new(placement.clone(), inbox, hub.clone()).run(surveys));
        services.spawn(rescuer::end_frozen_sessions(placement.store.clone()));
        services.spawn(rescuer::run(placement.clone(), hub));
        Ok(placement)
    }

    /// Whether RabbitMQ takes and delivers messages.
    pub fn is_connected(&self) -> bool {
        self.outbox.is_open() && self.has_echo.load(Ordering::Relaxed)
    }

    /// Has every dispatcher read the nodes and settings again now, instead of within a second.
    pub fn announce_change(&self) {
        self.cluster_changed.notify_one();
        self.broadcast(News::default(), true);
    }

    /// The same for a node.
    pub fn refresh_node(&self, node: weir_store::NodeId) {
        self.outbox.send(Address::Node(NodeId(node.0)), &Order::Refresh);
    }

    fn broadcast(&self, news: News, cluster_changed: bool) {
        let bulletin = Bulletin::Dispatcher { sender: self.sender, news, cluster_changed };
        self.outbox.send(Address::Dispatchers, &bulletin);
    }

    fn reports(&self) -> MutexGuard<'_, HashMap<NodeId, (Report, Instant)>> {
        self.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
