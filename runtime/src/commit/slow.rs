//! Commits that would hold up a batch, such as a signal to thousands. They run beside it, one at a time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::task::JoinSet;
use weir_engine::InstanceId;

use super::Request;
use super::batch::{self, Committed};
use crate::repository::Repository;

pub(super) struct SlowCommits<T> {
    running: JoinSet<(Vec<(Request, T)>, Committed)>,
    instances: HashSet<InstanceId>,
    turn: Arc<Mutex<()>>,
}

impl<T: Send + 'static> SlowCommits<T> {
    pub fn new() -> Self {
        Self { running: JoinSet::new(), instances: HashSet::new(), turn: Arc::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Later requests for these instances have to wait.
    pub fn instances(&self) -> &HashSet<InstanceId> {
        &self.instances
    }

    /// The requests for one instance share a commit, and so do all starts.
    pub fn start(&mut self, repository: &Repository, requests: Vec<(Request, T)>) {
        let mut by_instance: HashMap<Option<InstanceId>, (Vec<Request>, Vec<T>)> = HashMap::new();
        requests
            .into_iter()
            .for_each(|tagged| by_instance.entry(tagged.0.instance()).or_default().extend([tagged]));
        for (instance, (requests, tags)) in by_instance {
            self.instances.extend(instance);
            let (repository, turn) = (repository.clone(), self.turn.clone());
            self.running.spawn(async move {
                let _turn = turn.lock().await;
                let result =
                    batch::commit(&repository, &Vec::from_iter(&requests), &HashSet::new(), false).await;
                (requests.into_iter().zip(tags).collect(), result)
            });
        }
    }

    pub fn take_finished(&mut self) -> Option<(Vec<(Request, T)>, Committed)> {
        let finished = self.running.try_join_next()?;
        let (requests, result) =
            finished.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        requests
            .iter()
            .filter_map(|(request, _)| request.instance())
            .for_each(|id| _ = self.instances.remove(&id));
        Some((requests, result))
    }
}
