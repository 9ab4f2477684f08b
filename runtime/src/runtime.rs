//! What every use case works with.

use tokio_util::sync::CancellationToken;
use weir_store::Store;

use crate::commit_queue::CommitQueue;
use crate::notifications::NotificationHub;

/// One process's access to the engine. Clones share everything.
#[derive(Clone)]
pub struct Runtime {
    pub store: Store,
    pub hub: NotificationHub,
    pub commits: CommitQueue,
    /// Cancelled at shutdown, so that long polls and retries end early.
    pub stopping: CancellationToken,
}

impl Runtime {
    /// Starts the committers, which end when the last clone is dropped.
    pub fn start(store: Store) -> Self {
        let hub = NotificationHub::default();
        let commits = CommitQueue::start(store.clone(), hub.clone());
        Self { store, hub, commits, stopping: CancellationToken::new() }
    }
}
