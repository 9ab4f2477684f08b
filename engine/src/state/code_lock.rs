//! The lock under which an instance's scripts, listeners, classes and beans run, and who waits for it.

use serde::{Deserialize, Serialize};

use super::{IdSet, Moment, Queue, TokenId, is_default};
use crate::types::JobId;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CodeLock {
    /// The job that holds the lock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<JobId>,
    /// Who caused the event that the running job belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// How many tokens wait for the lock.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: u32,
    /// The last queue is served first. New events join the first. When an event that has the lock
    /// forks, its branches get a queue on top, so that they run before later events.
    ///
    /// An entry is stale if its token no longer waits at that moment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub queues: Vec<Queue<(TokenId, Moment)>>,
    /// Formats 1 and 2 list here the pages in which scripts wait, and have no queues.
    #[serde(rename = "pages", skip_serializing_if = "IdSet::is_empty")]
    pub unqueued_pages: IdSet,

    /// The present moment.
    #[serde(skip_serializing_if = "is_default")]
    pub clock: Moment,
    /// All unfinished code belongs to a moment from `oldest` to `newest`, retries aside.
    #[serde(skip_serializing_if = "is_default")]
    pub oldest: Moment,
    #[serde(skip_serializing_if = "is_default")]
    pub newest: Moment,
    /// The last id that had been given out when code was last started. A scope with a later id has no code.
    #[serde(skip_serializing_if = "is_default")]
    pub newest_id: i64,
    /// How many tokens have code that failed. They keep their moment, but have left the queue.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// None of those has a later moment.
    #[serde(skip_serializing_if = "is_default")]
    pub newest_retry: Moment,
}

impl CodeLock {
    pub fn is_free(&self) -> bool {
        self.running.is_none() && self.waiting == 0
    }

    /// Whether any code is unfinished, and so may need old values of variables.
    pub fn is_in_use(&self) -> bool {
        !self.is_free() || self.retries > 0
    }

    /// Whether a token that waits could have the lock now.
    pub fn is_due(&self) -> bool {
        self.running.is_none() && self.waiting > 0
    }

    pub(super) fn is_unused(&self) -> bool {
        !self.is_in_use() && self.clock == Moment::default() && self.unqueued_pages.is_empty()
    }
}
