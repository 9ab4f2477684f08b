//! Gathers requests into batches, and keeps one that fails from failing the others.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use tokio::time::Instant;
use weir_engine::{Command, InstanceId, JobOutcome};

use super::transaction::{self, Outcome};
use super::{Action, News, Reply, Request};
use crate::{Store, StoreError};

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
}

/// What one group commit settled.
pub struct Round<T> {
    pub replies: Vec<(T, Reply)>,
    pub news: News,
}

/// A queue of requests, each with a tag by which its owner knows the reply. Requests for one
/// instance are applied in the order in which they were pushed.
pub struct Committer<T> {
    store: Store,
    on_outage: OnOutage,
    waiting: VecDeque<(Request, T)>,
    /// Requests whose instance was locked, or that an outage held up.
    deferred: Vec<(Request, T)>,
    pause: Duration,
    retry_at: Instant,
    in_outage: bool,
}

impl<T> Committer<T> {
    pub fn new(store: Store, on_outage: OnOutage) -> Self {
        Self {
            store,
            on_outage,
            waiting: VecDeque::new(),
            deferred: Vec::new(),
            pause: FIRST_PAUSE,
            retry_at: Instant::now(),
            in_outage: false,
        }
    }

    pub fn push(&mut self, request: Request, tag: T) {
        self.waiting.push_back((request, tag));
    }

    /// Whether every request has had its reply.
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.deferred.is_empty()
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
        let mut round = Round { replies: Vec::new(), news: News::default() };
        let mut locked = HashSet::new();
        let mut outage: Option<StoreError> = None;
        let mut pieces = vec![self.take_batch()];
        while let Some(mut piece) = pieces.pop().filter(|piece| !piece.is_empty()) {
            let result = match &outage {
                Some(error) => Err(error.clone()),
                None => {
                    let requests: Vec<&Request> = piece.iter().map(|(request, _)| request).collect();
                    transaction::commit(&self.store, &requests, &locked).await
                }
            };
            match result {
                Ok((outcomes, news)) => {
                    round.news.merge(news);
                    self.settle(piece, outcomes, &mut locked, &mut round);
                }
                Err(error) if error.is_unavailable() && self.on_outage == OnOutage::Keep => {
                    self.deferred.append(&mut piece);
                    outage = Some(error);
                }
                // Halving finds the culprit in a few tries and keeps the order.
                Err(error) if !error.is_unavailable() && piece.len() > 1 => {
                    pieces.push(piece.split_off(piece.len() / 2));
                    pieces.push(piece);
                }
                Err(error) => {
                    tracing::error!(%error, requests = piece.len(), "a commit failed");
                    let stuck = piece.iter().filter_map(|(request, _)| stuck_by(request, &error));
                    self.store.report_stuck(stuck.collect()).await;
                    round.replies.extend(piece.into_iter().map(|(_, tag)| (tag, Err(error.clone().into()))));
                    outage = Some(error).filter(StoreError::is_unavailable);
                }
            }
        }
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

    fn settle(
        &mut self,
        piece: Vec<(Request, T)>,
        outcomes: Vec<Outcome>,
        locked: &mut HashSet<InstanceId>,
        round: &mut Round<T>,
    ) {
        for ((request, tag), outcome) in piece.into_iter().zip(outcomes) {
            match outcome {
                Outcome::Done(reply) => round.replies.push((tag, reply)),
                Outcome::Deferred => {
                    locked.extend(request.instance());
                    self.deferred.push((request, tag));
                }
            }
        }
    }

    fn plan_retry(&mut self, outage: Option<StoreError>) {
        let was_in_outage = self.in_outage;
        self.in_outage = outage.is_some() && !self.deferred.is_empty();
        if let Some(error) = outage.filter(|_| self.in_outage && !was_in_outage) {
            tracing::warn!(%error, "commits wait for the database");
        }
        if self.deferred.is_empty() {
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
