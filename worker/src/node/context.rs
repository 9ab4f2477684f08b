//! What a node is given, and keeps when it has to join its cluster again.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::watch;
use weir_broker::Transport;
use weir_runtime::repository::Repository;

use crate::error::{MAX_NAME, MAX_SLOTS};
use crate::{Handlers, WorkerError};

pub struct NodeSettings {
    /// Unique among the cluster's running workers.
    pub name: String,
    /// How many jobs run at once.
    pub slots: u32,
    /// The node's capacity relative to others.
    pub weight: f64,
    pub handlers: Handlers,
    /// The host and port at which its process serves metrics. Dispatchers pass it on to Prometheus.
    pub metrics_address: Option<String>,
}

impl NodeSettings {
    pub fn check(&self) -> Result<(), WorkerError> {
        if !(1..=MAX_NAME).contains(&self.name.chars().count()) || self.name.contains(char::is_control) {
            Err(WorkerError::Name)
        } else if !(1..=MAX_SLOTS).contains(&self.slots) {
            Err(WorkerError::Slots(self.slots))
        } else if !(0.001..=1000.0).contains(&self.weight) {
            Err(WorkerError::Weight(self.weight))
        } else {
            Ok(())
        }
    }
}

pub struct NodeContext {
    pub settings: NodeSettings,
    pub cluster_id: Arc<str>,
    pub repository: Repository,
    pub transport: Transport,
    /// The last heartbeat, if the database and the node's queue were both in reach then.
    pub last_connected: watch::Sender<Option<Instant>>,
}
