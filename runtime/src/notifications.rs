//! Passes the notifications of commits to whoever in this dispatcher is waiting for them.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio::time::Instant;
use weir_engine::InstanceId;
use weir_protocol::{Notification, QueueCursors, Tenant};

#[derive(Clone, Default)]
pub struct NotificationHub(Arc<Shared>);

#[derive(Default)]
struct Shared {
    pending: Mutex<Pending>,
    announced: Notify,
    relay_work: Notify,
    grown: Notify,
}

#[derive(Default)]
struct Pending {
    /// Of this dispatcher's own commits, not yet taken by placement.
    announced: Notification,
    /// When the relay has work for each tenant, not yet taken by it.
    relay_at: HashMap<Tenant, Instant>,
    /// Queues that have grown, not yet taken by the job activator.
    ready: QueueCursors,
    /// The job types that the job activator waits for.
    awaited: HashSet<Arc<str>>,
    watched: HashMap<InstanceId, Vec<Arc<Notify>>>,
}

impl NotificationHub {
    /// For a commit that this dispatcher made.
    pub fn announce(&self, notification: Notification) {
        if !notification.is_empty() {
            self.deliver(&notification);
            self.pending().announced.merge(notification);
            self.0.announced.notify_one();
        }
    }

    /// Everything announced since the last call, for placement to act on and pass on. Cancel safe.
    pub async fn announced(&self) -> Notification {
        loop {
            let notification = std::mem::take(&mut self.pending().announced);
            if !notification.is_empty() {
                return notification;
            }
            self.0.announced.notified().await;
        }
    }

    /// For a commit made anywhere in the cluster.
    pub fn deliver(&self, notification: &Notification) {
        let mut pending = self.pending();
        notification
            .at_rest
            .iter()
            .filter_map(|id| pending.watched.get(id))
            .flatten()
            .for_each(|it| it.notify_one());
        for (queue, rank) in &notification.ready.0 {
            if pending.awaited.contains(&queue.job_type) {
                pending.ready.rewind(queue.clone(), *rank);
                self.0.grown.notify_one();
            }
        }
        for (tenant, delay) in &notification.relay_in {
            if let Some(at) = Instant::now().checked_add(*delay) {
                pending
                    .relay_at
                    .entry(tenant.clone())
                    .and_modify(|known| *known = at.min(*known))
                    .or_insert(at);
                self.0.relay_work.notify_one();
            }
        }
    }

    /// The tenants for which commits have left the relay work since the last call, and from when. Cancel safe.
    pub async fn relay_work(&self) -> HashMap<Tenant, Instant> {
        self.0.relay_work.notified().await;
        std::mem::take(&mut self.pending().relay_at)
    }

    /// From now on, [`Self::take_ready`] tells of jobs of these types and no others.
    pub fn await_types(&self, job_types: HashSet<Arc<str>>) {
        self.pending().awaited = job_types;
    }

    pub fn take_ready(&self) -> QueueCursors {
        std::mem::take(&mut self.pending().ready)
    }

    /// Returns when [`Self::take_ready`] may have something.
    pub async fn grown(&self) {
        self.0.grown.notified().await;
    }

    pub fn watch(&self, instance: InstanceId) -> Watch {
        let rested = Arc::new(Notify::new());
        self.pending().watched.entry(instance).or_default().push(rested.clone());
        Watch { hub: self.clone(), instance, rested }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.0.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An interest in one instance coming to rest. Notifications can be lost, so its holder also polls.
pub struct Watch {
    hub: NotificationHub,
    instance: InstanceId,
    rested: Arc<Notify>,
}

impl Watch {
    pub async fn rested(&self) {
        self.rested.notified().await;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let watched = &mut self.hub.pending().watched;
        if let Some(watchers) = watched.get_mut(&self.instance) {
            watchers.retain(|watcher| !Arc::ptr_eq(watcher, &self.rested));
            if watchers.is_empty() {
                watched.remove(&self.instance);
            }
        }
    }
}
