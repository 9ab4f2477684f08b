//! Holding an answer back until an instance is at rest: it has ended, has an incident, or waits for a
//! person or a message.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use weir_engine::InstanceId;
use weir_store::instances::Called;

use super::context::Context;
use super::error::Result;
use crate::repository::Instance;

const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// Polling only makes up for lost notifications, and thousands of requests may be waiting.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// No notification says that a called instance has come to rest, so its parent is polled sooner.
const FIRST_PAUSE_FOR_PARENT: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Reading an instance with thousands of children is costly, so a pause is at least this many times as long.
const PAUSE_PER_READ: u32 = 4;

pub struct LongPoll {
    pub timeout: Duration,
    /// Told how long the wait may take, if the instance is not at rest already.
    pub before_waiting: Box<dyn FnOnce(Duration) + Send + Sync>,
}

impl Context {
    /// `committed` is the instance as it was committed a moment ago, which saves the first read.
    pub(super) async fn poll_instance(
        &self,
        id: InstanceId,
        committed: Option<Instance>,
        poll: Option<LongPoll>,
    ) -> Result<Instance> {
        // Watching begins before the first read, so that no notification falls between the two.
        let poll = poll.map(|poll| (poll, self.hub.watch(id), Instant::now()));
        let mut instance = match committed {
            Some(instance) => instance,
            None => self.read_instance(id).await?,
        };
        let Some((poll, watch, began)) = poll.filter(|_| !instance.view.at_rest) else { return Ok(instance) };
        let timeout = poll.timeout.min(LONGEST_WAIT);
        (poll.before_waiting)(timeout);
        let (deadline, is_parent) = (began + timeout, instance.definition.process.calls().next().is_some());
        let mut pause = if is_parent { FIRST_PAUSE_FOR_PARENT } else { FIRST_PAUSE };
        while !instance.view.at_rest && Instant::now() < deadline && !self.stopping.is_cancelled() {
            let _ = timeout_at((Instant::now() + pause).min(deadline), watch.rested()).await;
            let woke = Instant::now();
            let child_is_at_rest =
                is_parent && woke < deadline && matches!(self.store.called_by(id).await, Ok(Called::AtRest));
            // The request is committed, so a failed read must not make it seem to have failed.
            if let Ok(current) = self.read_instance(id).await {
                instance = current;
            }
            if child_is_at_rest {
                break;
            }
            pause = LONGEST_PAUSE.min(pause * 2).max(woke.elapsed() * PAUSE_PER_READ);
        }
        Ok(instance)
    }
}
