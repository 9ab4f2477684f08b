//! Passes the news of commits to whoever in this dispatcher is waiting for it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;
use tokio::time::Instant;
use weir_engine::InstanceId;
use weir_store::{News, Queue};

#[derive(Clone, Default)]
pub struct NotificationHub(Arc<Shared>);

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    announced: Notify,
    relay_work: Notify,
    grown: Notify,
}

#[derive(Default)]
struct Board {
    /// Of this dispatcher's own commits, not yet taken by placement.
    announced: News,
    /// When the relay has work for each tenant, not yet taken by it.
    relay_at: HashMap<Arc<str>, Instant>,
    /// Queues that have grown, each from its lowest rank, for the external workers' desk.
    ready: BTreeMap<Queue, i64>,
    /// The types for which that desk wants waking.
    awaited: HashSet<Arc<str>>,
    watched: HashMap<InstanceId, Vec<Arc<Notify>>>,
}

impl NotificationHub {
    /// News of a commit that this dispatcher made.
    pub fn announce(&self, news: News) {
        if !news.is_empty() {
            self.hear(&news);
            self.board().announced.merge(news);
            self.0.announced.notify_one();
        }
    }

    /// Everything announced since the last call, for placement to act on and pass on. Cancel safe.
    pub async fn announced(&self) -> News {
        loop {
            let news = std::mem::take(&mut self.board().announced);
            if !news.is_empty() {
                return news;
            }
            self.0.announced.notified().await;
        }
    }

    /// News of a commit made anywhere in the cluster.
    pub fn hear(&self, news: &News) {
        let mut board = self.board();
        news.rested.iter().filter_map(|id| board.watched.get(id)).flatten().for_each(|it| it.notify_one());
        for (queue, rank) in &news.ready {
            if board.awaited.contains(&queue.job_type) {
                board.ready.entry(queue.clone()).and_modify(|low| *low = *rank.min(low)).or_insert(*rank);
                self.0.grown.notify_one();
            }
        }
        for (tenant, delay) in &news.relay_in {
            if let Some(at) = Instant::now().checked_add(*delay) {
                board
                    .relay_at
                    .entry(tenant.clone())
                    .and_modify(|known| *known = at.min(*known))
                    .or_insert(at);
                self.0.relay_work.notify_one();
            }
        }
    }

    /// The tenants for which commits have left the relay work since the last call, and from when. Cancel safe.
    pub async fn relay_work(&self) -> HashMap<Arc<str>, Instant> {
        self.0.relay_work.notified().await;
        std::mem::take(&mut self.board().relay_at)
    }

    /// From now on, [`Self::take_ready`] tells of jobs of these types and no others.
    pub fn await_types(&self, job_types: HashSet<Arc<str>>) {
        self.board().awaited = job_types;
    }

    pub fn take_ready(&self) -> BTreeMap<Queue, i64> {
        std::mem::take(&mut self.board().ready)
    }

    /// Returns when [`Self::take_ready`] may have something.
    pub async fn grown(&self) {
        self.0.grown.notified().await;
    }

    pub fn watch(&self, instance: InstanceId) -> Watch {
        let rested = Arc::new(Notify::new());
        self.board().watched.entry(instance).or_default().push(rested.clone());
        Watch { hub: self.clone(), instance, rested }
    }

    fn board(&self) -> MutexGuard<'_, Board> {
        self.0.board.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An interest in one instance coming to rest. News can be lost, so its holder also polls.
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
        let watched = &mut self.hub.board().watched;
        if let Some(watchers) = watched.get_mut(&self.instance) {
            watchers.retain(|watcher| !Arc::ptr_eq(watcher, &self.rested));
            if watchers.is_empty() {
                watched.remove(&self.instance);
            }
        }
    }
}
