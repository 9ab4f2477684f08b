//! Gathers requests into batches, and keeps one that fails or is slow from harming the others.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use tokio::time::Instant;
use weir_engine::{Command, InstanceId, JobOutcome};
use weir_protocol::Notification;
use weir_store::StoreError;
use weir_store::relay::OrderingKey;

use super::batch::{self, Outcome};
use super::slow::SlowCommits;
use super::{Action, Reply, Request};
use crate::CommitError;
use crate::repository::Repository;

/// In units of [`Request::weight`]. Past this a batch saves nothing more and only holds locks longer.
const MAX_BATCH_WEIGHT: usize = 1_024;
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE_FOR_LOCKS: Duration = Duration::from_millis(20);
const LONGEST_PAUSE_FOR_OUTAGE: Duration = Duration::from_secs(1);

/// What becomes of requests while Postgres is unavailable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnOutage {
    /// Try again until it is back. Only for fenced requests: a commit's answer can be lost.
    Keep,
    Fail,
    /// Like `Fail`. But if Postgres still takes writes, one request may have caused the error, so only the
    /// requests that also meet it alone fail. Only for fenced requests.
    Isolate,
}

/// What one group commit settled.
pub struct Round<T> {
    pub replies: Vec<(T, Reply)>,
    pub notification: Notification,
    /// Requests that were not committed, because an earlier one with their ordering key has failed.
    pub(crate) handed_back: Vec<T>,
    /// Why Postgres is taken to be unavailable, if it is.
    pub(crate) outage: Option<StoreError>,
}

/// A queue of requests, each with a tag by which its owner knows the reply. Requests for one
/// instance are applied in the order in which they were pushed.
pub struct Committer<T> {
    repository: Repository,
    on_outage: OnOutage,
    waiting: VecDeque<(Request, T)>,
    /// Requests whose instance was locked, or that an outage held up.
    deferred: Vec<(Request, T)>,
    pause: Duration,
    retry_at: Instant,
    in_outage: bool,
    slow: SlowCommits<T>,
}

impl<T: Send + 'static> Committer<T> {
    pub fn new(repository: Repository, on_outage: OnOutage) -> Self {
        let (waiting, deferred, slow) = (VecDeque::new(), Vec::new(), SlowCommits::new());
        let (pause, retry_at) = (FIRST_PAUSE, Instant::now());
        Self { repository, on_outage, waiting, deferred, pause, retry_at, in_outage: false, slow }
    }

    pub fn push(&mut self, request: Request, tag: T) {
        self.waiting.push_back((request, tag));
    }

    /// Whether every request has had its reply.
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.deferred.is_empty() && self.slow.is_empty()
    }

    /// Whether there are requests that have not been tried yet, and Postgres is there to try them.
    pub fn has_untried(&self) -> bool {
        !self.waiting.is_empty() && !self.in_outage
    }

    /// Returns when `run_once` has something to try: never, while nothing waits. Cancel safe.
    pub async fn ready(&self) {
        if self.is_empty() {
            std::future::pending().await
        } else if !self.has_untried() {
            tokio::time::sleep_until(self.retry_at).await;
        }
    }

    /// Commits a batch of what is waiting. Not cancel safe: the batch would get no replies.
    pub async fn run_once(&mut self) -> Round<T> {
        let (replies, notification, handed_back) = Default::default();
        let mut round = Round { replies, notification, handed_back, outage: None };
        let mut outage: Option<StoreError> = None;
        let mut pieces = vec![self.take_batch()];
        let (slow_piece, mut slow_result) = self.slow.take_finished().unzip();
        if let Some(piece) = slow_piece {
            // Another may have finished too.
            self.pause = FIRST_PAUSE;
            pieces.push(piece);
        }
        let mut locked = self.slow.instances().clone();
        while let Some(mut piece) = pieces.pop() {
            if piece.is_empty() {
                continue;
            }
            let was_slow = slow_result.is_some();
            let result = match (slow_result.take(), &outage) {
                (Some(result), _) => result,
                (None, Some(error)) => Err(error.clone()),
                (None, None) => {
                    let requests: Vec<&Request> = piece.iter().map(|(request, _)| request).collect();
                    // The relay has a committer for each tenant, and needs its requests in order.
                    let is_shared = self.on_outage != OnOutage::Isolate;
                    batch::commit(&self.repository, &requests, &locked, is_shared).await
                }
            };
            let is_outage = match &result {
                Err(error) if error.is_unavailable() => {
                    self.on_outage != OnOutage::Isolate
                        || outage.is_some()
                        || self.repository.store.check_writable().await.is_err()
                }
                _ => false,
            };
            let mut broken = HashSet::new();
            match result {
                Ok((outcomes, notification)) => {
                    round.notification.merge(notification);
                    broken = self.settle(piece, outcomes, &mut locked, &mut round);
                }
                Err(error) if is_outage && self.on_outage == OnOutage::Keep => {
                    self.deferred.append(&mut piece);
                    outage = Some(error);
                }
                // Halving finds the culprit in a few tries and keeps the order.
                Err(_) if !is_outage && piece.len() > 1 => {
                    pieces.push(piece.split_off(piece.len() / 2));
                    pieces.push(piece);
                }
                Err(error) => {
                    // A full disk fails every request alone, so the relay logs those together.
                    if is_outage || !error.is_unavailable() {
                        tracing::error!(%error, requests = piece.len(), "a commit failed");
                    }
                    broken.extend(piece.iter().filter_map(|(request, _)| request.ordering));
                    let stuck = piece.iter().filter_map(|(request, _)| stuck_by(request, &error));
                    self.repository.report_stuck(stuck.collect()).await;
                    round.replies.extend(piece.into_iter().map(|(_, tag)| (tag, Err(error.clone().into()))));
                    outage = Some(error).filter(|_| is_outage && !was_slow);
                }
            }
            if !broken.is_empty() {
                round.handed_back.extend(self.take_keys(&broken, &mut pieces));
            }
        }
        round.outage.clone_from(&outage);
        self.plan_retry(outage);
        round
    }

    fn take_batch(&mut self) -> Vec<(Request, T)> {
        let mut batch = std::mem::take(&mut self.deferred);
        let mut weight = 0;
        while weight < MAX_BATCH_WEIGHT
            && !self.in_outage
            && let Some(next) = self.waiting.pop_front()
        {
            weight += next.0.weight();
            batch.push(next);
        }
        batch
    }

    /// Removes the requests with these keys, wherever they wait.
    fn take_keys(&mut self, keys: &HashSet<OrderingKey>, pieces: &mut [Vec<(Request, T)>]) -> Vec<T> {
        let mut waiting = Vec::from(std::mem::take(&mut self.waiting));
        let mut taken = Vec::new();
        for queue in pieces.iter_mut().chain([&mut self.deferred, &mut waiting]) {
            let found =
                queue.extract_if(.., |(request, _)| request.ordering.is_some_and(|key| keys.contains(&key)));
            taken.extend(found.map(|(_, tag)| tag));
        }
        self.waiting = waiting.into();
        taken
    }

    /// Returns the keys with which a request was rejected.
    fn settle(
        &mut self,
        piece: Vec<(Request, T)>,
        outcomes: Vec<Outcome>,
        locked: &mut HashSet<InstanceId>,
        round: &mut Round<T>,
    ) -> HashSet<OrderingKey> {
        let (mut broken, mut slow) = (HashSet::new(), Vec::new());
        for ((request, tag), outcome) in piece.into_iter().zip(outcomes) {
            match outcome {
                Outcome::Done(reply) => {
                    if matches!(&reply, Err(CommitError::Refused(refusal)) if !refusal.is_harmless()) {
                        broken.extend(request.ordering);
                    }
                    round.replies.push((tag, reply));
                }
                Outcome::Deferred => {
                    locked.extend(request.instance());
                    self.deferred.push((request, tag));
                }
                Outcome::Slow => {
                    locked.extend(request.instance());
                    slow.push((request, tag));
                }
            }
        }
        self.slow.start(&self.repository, slow);
        broken
    }

    fn plan_retry(&mut self, outage: Option<StoreError>) {
        let was_in_outage = self.in_outage;
        self.in_outage = outage.is_some() && !self.deferred.is_empty();
        if let Some(error) = outage.filter(|_| self.in_outage && !was_in_outage) {
            tracing::warn!(%error, "commits wait for the database");
        }
        if self.deferred.is_empty() && self.slow.is_empty() {
            self.pause = FIRST_PAUSE;
        } else {
            self.retry_at = Instant::now() + self.pause;
            let longest = if self.in_outage { LONGEST_PAUSE_FOR_OUTAGE } else { LONGEST_PAUSE_FOR_LOCKS };
            self.pause = longest.min(self.pause * 2);
        }
    }
}

/// The instance that this failure would leave stuck in silence, and why: its state can't be run, or not
/// even the failure of a job can be stored in it.
fn stuck_by(request: &Request, error: &StoreError) -> Option<(InstanceId, String)> {
    let Action::Command { instance, command, .. } = &request.action else { return None };
    match (error, command) {
        (StoreError::Instance { .. }, _) => Some((*instance, error.to_string())),
        (StoreError::Sql(_), Command::FinishJob { outcome: JobOutcome::Failed { .. }, .. }) => {
            Some((*instance, format!("the job's result can't be stored: {error}")))
        }
        _ => None,
    }
}
