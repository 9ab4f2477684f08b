//! One group commit: lock, use up the fences, run the engine, write.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use weir_engine::{Command, InstanceId};
use weir_protocol::Notification;
use weir_store::commit::{Fence, Transaction, Writes};
use weir_store::{Connection, Result, relay};

use super::metrics::CommitMetrics;
use super::{Accepted, Action, NewInstance, Reply, Request};
use crate::repository::Repository;
use crate::{CommitError, Refusal};

pub(super) enum Outcome {
    Done(Reply),
    /// Somebody else holds its instance or its idempotency key, its model is still being loaded, or an
    /// earlier request with its ordering key was rejected.
    Deferred,
    /// It would hold up the others, and has to be committed alone.
    Slow,
}

/// An outcome for each request. After an error nothing is committed, unless Postgres became unavailable
/// during the commit itself.
pub(super) type Committed = Result<(Vec<Outcome>, Notification)>;

/// With `is_shared`, other tenants wait for this commit, so it leaves slow requests out.
pub(super) async fn commit(
    repository: &Repository,
    requests: &[&Request],
    locked_elsewhere: &HashSet<InstanceId>,
    is_shared: bool,
) -> Committed {
    let began = Instant::now();
    let outcomes = requests.iter().map(|_| None).collect();
    let mut batch = Batch { repository, requests, outcomes, locked_elsewhere, is_shared };
    let mut transaction = Transaction::new(repository.store.job_path().await?);
    let (notification, metrics) = loop {
        let run = batch.run(&mut transaction).await;
        if let Ok(Some(done)) = run {
            transaction.commit().await?;
            break done;
        }
        let rolled_back = transaction.roll_back().await;
        run.and(rolled_back)?;
        batch.reopen();
    };
    metrics.record(requests.len(), began.elapsed());
    Ok((
        batch.outcomes.into_iter().map(|outcome| outcome.unwrap_or(Outcome::Deferred)).collect(),
        notification,
    ))
}

/// Returns the instance that the request has started or changed, if it was accepted.
pub(crate) async fn commit_alone(repository: &Repository, request: &Request) -> Result<Option<InstanceId>> {
    loop {
        match commit(repository, &[request], &HashSet::new(), false).await?.0.pop() {
            Some(Outcome::Done(Ok(accepted))) => return Ok(accepted.instances.first().copied()),
            Some(Outcome::Deferred) => tokio::time::sleep(Duration::from_millis(5)).await,
            _ => return Ok(None),
        }
    }
}

pub(super) struct Batch<'a> {
    pub repository: &'a Repository,
    pub requests: &'a [&'a Request],
    pub outcomes: Vec<Option<Outcome>>,
    pub locked_elsewhere: &'a HashSet<InstanceId>,
    is_shared: bool,
}

impl<'a> Batch<'a> {
    /// `None` if it has to be rolled back, and run again without some of its requests.
    async fn run(&mut self, transaction: &mut Transaction) -> Result<Option<(Notification, CommitMetrics)>> {
        let (states, definitions) =
            transaction.begin_with(async |connection| self.lock(connection).await).await?;
        let connection = transaction.connection();
        let (mut writes, new_ids) = self.use_up_fences(connection, &states).await?;
        let fenced = self.open();
        let retrying = self.retry_parked(connection, &states, &mut writes).await?;
        let budgets = super::steps::budgets(&definitions, &states);
        self.start_instances(connection, &definitions, new_ids, &budgets, &mut writes).await?;
        self.step_instances(connection, states, &budgets, &mut writes).await?;
        if fenced.iter().any(|(index, _)| self.must_keep_row(*index))
            || (self.is_shared && self.set_slow_aside(connection, &writes).await?)
        {
            return Ok(None);
        }
        self.accept_signals_and_messages(connection, &mut writes).await?;
        let parts = writes.stepped.iter().flat_map(|one| &one.step.parts.put);
        self.repository.store.note_transfer(parts.map(|(_, content)| content.len()).sum());
        let mut notification = writes.write(connection).await?;
        retrying.iter().for_each(|tenant| notification.wake_relay(tenant, Duration::ZERO));
        Ok(Some((notification, CommitMetrics::of(&writes))))
    }

    /// Whether a request of the relay was refused in a way that nobody would hear of. Its row must not be used
    /// up then, so that the relay can park it.
    fn must_keep_row(&self, index: usize) -> bool {
        let Some(Outcome::Done(Err(CommitError::Refused(refusal)))) = &self.outcomes[index] else {
            return false;
        };
        let Request { action, fence, .. } = self.requests[index];
        let tells_caller =
            matches!(action, Action::Start(starts) if starts.iter().any(|new| new.start.caller.is_some()));
        matches!(fence, Fence::Outbox(..) | Fence::Timer { .. } | Fence::StartTimer { .. })
            && !refusal.is_harmless()
            && !tells_caller
    }

    /// Returns whether any request has thrown a signal to very many receivers.
    async fn set_slow_aside(&mut self, connection: &Connection, writes: &Writes<'_>) -> Result<bool> {
        let senders = writes.senders_of_wide_signals(connection).await?;
        for outcome in self.outcomes.iter_mut().flatten().filter(|_| !senders.is_empty()) {
            if matches!(outcome, Outcome::Done(Ok(done)) if done.instances.iter().any(|id| senders.contains(id)))
            {
                *outcome = Outcome::Slow;
            }
        }
        Ok(!senders.is_empty())
    }

    /// Forgets the outcomes of a run that was rolled back, except those for which it was.
    fn reopen(&mut self) {
        let mut broken = HashSet::new();
        for index in 0..self.outcomes.len() {
            let key = self.requests[index].ordering;
            if key.is_some_and(|key| broken.contains(&key)) {
                self.outcomes[index] = Some(Outcome::Deferred);
            } else if self.must_keep_row(index) {
                broken.extend(key);
            } else {
                self.outcomes[index].take_if(|outcome| !matches!(outcome, Outcome::Slow));
            }
        }
    }

    pub fn accept(&mut self, index: usize, accepted: Accepted, writes: &mut Writes<'a>) {
        let Request { action, fence, comment, .. } = self.requests[index];
        match fence {
            // The key of a signal remembers the signal in the place of instances.
            Fence::Key(key) => {
                let ids = accepted.instances.iter().map(|id| id.0).chain(accepted.signal.map(|id| id.0));
                writes.keys.push((key, ids.collect()));
            }
            Fence::HeldMessage(id) => writes.delivered_messages.push(*id),
            _ => {}
        }
        if let Action::Command { instance, command, .. } = action {
            match *command {
                Command::ReportJob { job, .. } => {
                    writes.reported.push((*instance, job));
                    writes.deleted_jobs.insert((*instance, job));
                }
                Command::SetPriority { job, priority } => writes.priorities.push((*instance, job, priority)),
                _ => {}
            }
            writes.commented.extend(comment.as_deref().map(|comment| (*instance, command.task(), comment)));
        }
        self.outcomes[index] = Some(Outcome::Done(Ok(accepted)));
    }

    pub fn refuse(&mut self, index: usize, refusal: Refusal) {
        self.outcomes[index] = Some(Outcome::Done(Err(refusal.into())));
    }

    /// They need no instance.
    async fn accept_signals_and_messages(
        &mut self,
        connection: &Connection,
        writes: &mut Writes<'a>,
    ) -> Result<()> {
        let open = self.open();
        let signals = open.iter().filter(|(_, request)| matches!(request.action, Action::Signal { .. }));
        let mut ids = relay::new_signal_ids(connection, signals.count()).await?.into_iter();
        for (index, request) in open {
            let mut accepted = Accepted::default();
            match &request.action {
                Action::Signal { tenant, name, variables } => {
                    accepted.signal = ids.next();
                    writes.signals.extend(accepted.signal.map(|id| (id, tenant, name.as_str(), variables)));
                }
                Action::HoldMessage { address, variables, ttl } => {
                    writes.messages.push((address, variables, *ttl))
                }
                Action::Start(_) | Action::Command { .. } => continue,
            }
            self.accept(index, accepted, writes);
        }
        Ok(())
    }

    /// The requests that have no outcome yet.
    pub fn open(&self) -> Vec<(usize, &'a Request)> {
        self.requests
            .iter()
            .copied()
            .enumerate()
            .filter(|(index, _)| self.outcomes[*index].is_none())
            .collect()
    }

    pub fn open_starts(&self) -> impl Iterator<Item = (usize, &'a Request, &'a [NewInstance])> + use<'a> {
        self.open().into_iter().filter_map(|(index, request)| match &request.action {
            Action::Start(starts) => Some((index, request, starts.as_slice())),
            _ => None,
        })
    }
}
