//! Sends quick scripts to a runner together, since waking a process costs more than such a script.
//!
//! A batch holds one tenant's scripts, and has a short time limit. A script has no effects, so one that gets no
//! reply in its batch runs again, alone and with the full limit.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use quick_cache::sync::Cache;
use tokio::sync::{Semaphore, oneshot};

use super::isolation::{Runners, TimedReply};
use super::sandbox::{MAX_CPU_TIME, too_slow};
use super::{Reply, Request, SCRIPTS_PER_CORE, cores};

/// A script joins a batch if its last run has used less CPU time than this.
const QUICK: Duration = Duration::from_millis(1);
/// The expected time of a full batch. More waiting work than this is worth another core.
const FULL_BATCH: Duration = Duration::from_millis(3);
/// Leaves room for setting up the sandboxes of a new runner.
const BATCH_CPU_TIME: Duration = Duration::from_millis(30);
/// A runner that takes longer is stuck inside a built-in function, and is killed.
const BATCH_TIMEOUT: Duration = Duration::from_millis(500);
const REMEMBERED_SCRIPTS: usize = 4_096;

pub(super) struct Batcher {
    runners: Runners,
    busy_runners: Semaphore,
    cores: usize,
    /// The time of each script's last run, by a hash of its tenant and source.
    times: Cache<u64, Duration>,
    hasher: RandomState,
    /// By tenant, while any batch of it runs.
    queues: Mutex<HashMap<String, Queue>>,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Waiting>,
    /// The sum of their expected times.
    work: Duration,
    /// The tasks that send its batches.
    senders: u32,
}

struct Waiting {
    request: Arc<Request>,
    expected: Duration,
    reply: oneshot::Sender<TimedReply>,
}

impl Batcher {
    pub(super) fn new(runners: Runners) -> Self {
        let (cores, times, (hasher, queues)) = (cores(), Cache::new(REMEMBERED_SCRIPTS), Default::default());
        Self { runners, busy_runners: Semaphore::new(cores * SCRIPTS_PER_CORE), cores, times, hasher, queues }
    }

    pub(super) async fn run(self: Arc<Self>, request: Request) -> Reply {
        let (script, request) = (self.hasher.hash_one((&request.tenant, &request.source)), Arc::new(request));
        let batched = match self.times.get(&script).filter(|time| *time < QUICK) {
            Some(expected) => self.enqueue(request.clone(), expected).await.ok(),
            None => None,
        };
        let (reply, took) = match batched {
            Some(timed) => timed,
            None => self.run_alone(&request).await,
        };
        self.times.insert(script, took);
        reply
    }

    async fn run_alone(&self, request: &Request) -> TimedReply {
        let _turn = self.busy_runners.acquire().await;
        let replies = self.runners.run(&[request], MAX_CPU_TIME).await;
        let reply = replies.and_then(|mut replies| replies.pop().ok_or_else(too_slow));
        reply.unwrap_or_else(|failure| (failure.into(), MAX_CPU_TIME))
    }

    fn enqueue(self: &Arc<Self>, request: Arc<Request>, expected: Duration) -> oneshot::Receiver<TimedReply> {
        let ((reply, replied), mut queues) = (oneshot::channel(), self.queues());
        let queue = queues.entry(request.tenant.clone()).or_default();
        queue.work += expected;
        if queue.work >= FULL_BATCH * queue.senders && (queue.senders as usize) < self.cores {
            queue.senders += 1;
            tokio::spawn(self.clone().send_batches(request.tenant.clone()));
        }
        queue.waiting.push_back(Waiting { request, expected, reply });
        replied
    }

    /// It is a task of its own, so that a job that is cancelled doesn't take its batch along.
    async fn send_batches(self: Arc<Self>, tenant: String) {
        loop {
            // Jobs start in bursts, and the rest of this one may be about to join.
            tokio::task::yield_now().await;
            let _turn = self.busy_runners.acquire().await;
            let Some(batch) = self.take_batch(&tenant) else { return };
            let requests = Vec::from_iter(batch.iter().map(|waiting| &*waiting.request));
            let running = tokio::time::timeout(BATCH_TIMEOUT, self.runners.run(&requests, BATCH_CPU_TIME));
            let replies = running.await.ok().and_then(Result::ok).unwrap_or_default();
            batch.into_iter().zip(replies).for_each(|(waiting, reply)| drop(waiting.reply.send(reply)));
        }
    }

    /// With `None`, the caller no longer counts among the senders.
    fn take_batch(&self, tenant: &str) -> Option<Vec<Waiting>> {
        let mut queues = self.queues();
        let (queue, mut batch, mut work) = (queues.get_mut(tenant)?, Vec::new(), Duration::ZERO);
        while let Some(waiting) = queue.waiting.pop_front_if(|_| work < FULL_BATCH) {
            work += waiting.expected;
            batch.push(waiting);
        }
        queue.work -= work;
        queue.senders -= u32::from(batch.is_empty());
        if queue.senders == 0 {
            queues.remove(tenant);
        }
        Some(batch).filter(|batch| !batch.is_empty())
    }

    fn queues(&self) -> MutexGuard<'_, HashMap<String, Queue>> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
