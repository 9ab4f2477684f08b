//! What every use case works with.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use weir_store::Store;

use crate::commit_queue::CommitQueue;
use crate::correlation::Correlator;
use crate::notifications::NotificationHub;
use crate::repository::Repository;

/// One process's access to the engine. Clones share everything.
#[derive(Clone)]
pub struct Runtime {
    pub store: Store,
    pub repository: Repository,
    pub correlator: Arc<Correlator>,
    pub hub: NotificationHub,
    pub commits: CommitQueue,
    /// Cancelled at shutdown, so that long polls and retries end early.
    pub stopping: CancellationToken,
}

impl Runtime {
    /// Starts the committers, which end when the last clone is dropped.
    pub fn start(store: Store) -> Self {
        let hub = NotificationHub::default();
        let (repository, correlator) =
            (Repository::new(store.clone()), Arc::new(Correlator::new(store.clone())));
        let commits = CommitQueue::start(repository.clone(), hub.clone());
        Self { store, repository, correlator, hub, commits, stopping: CancellationToken::new() }
    }
}
