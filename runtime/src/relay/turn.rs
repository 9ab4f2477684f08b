//! One tenant's turn: read a page of each queue, commit it, and park what keeps failing.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::future::join5;
use tokio::time::Instant;
use weir_protocol::{Notification, Tenant};
use weir_store::parked::{Parked, Row};
use weir_store::relay::{self, Cursors, OrderingKey, Settled};
use weir_store::{Connection, Result};

use super::due::{Due, Scan};
use super::parking::{self, Failed, Owner, Source};
use super::trees::Trees;
use super::{held_messages, outbox, timers};
use crate::commit::{Committer, OnOutage};
use crate::repository::Repository;
use crate::{CommitError, Refusal};

/// After this long a turn begins no further commit.
const TURN_TIME: Duration = Duration::from_millis(50);
/// A row is parked when it has failed this often. An outage of Postgres is no failure of the row's.
const TRIES: u32 = 3;
/// A row that keeps failing with an error which may be the server's is never parked. After this many
/// tries it has an incident.
const TRIES_IN_SILENCE: u32 = 10;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const PAUSE_FOR_LOCKS: Duration = Duration::from_millis(2);
const PAUSE_FOR_OTHER_RELAY: Duration = Duration::from_millis(10);
/// Rows that wait for locked instances stay in memory, so reading stops at this many.
const MOST_TAKEN: usize = 10_000;

/// How often each row has failed, and when it last did.
type Failures = HashMap<Row, (u32, Instant)>;

/// What the relay keeps of a tenant from turn to turn.
pub(super) struct TenantRelay {
    pub tenant: Tenant,
    pub cursors: Cursors,
    repository: Repository,
    committer: Committer<Source>,
    taken: HashSet<Row>,
    failures: Failures,
    /// Failures that may be the server's.
    stalls: Failures,
    /// Until when each row waits for its next try, and the ordering key of the rows that wait behind it.
    paused: HashMap<Row, (Instant, Option<OrderingKey>)>,
    to_park: Vec<Failed>,
    trees: Trees,
}

impl TenantRelay {
    pub(super) fn new(repository: Repository, tenant: Tenant) -> Self {
        let committer = Committer::new(repository.clone(), OnOutage::Isolate);
        let (cursors, taken, failures, stalls, paused, to_park, trees) = Default::default();
        Self { tenant, cursors, repository, committer, taken, failures, stalls, paused, to_park, trees }
    }

    /// `notification.relay_in` says when the next turn is due. After an error the relay must be dropped.
    pub(super) async fn take_turn(
        &mut self,
        page: i64,
        settled: Settled,
        notification: &mut Notification,
    ) -> Result<()> {
        let connection = self.repository.store.job_path().await?;
        let lock = relay::try_lock(&connection, &self.tenant).await?;
        let Some(lock) = lock else {
            notification.wake_relay(&self.tenant, PAUSE_FOR_OTHER_RELAY);
            return Ok(());
        };
        let served = self.serve(&connection, page, settled, notification).await;
        served.and(relay::unlock(&connection, lock).await)
    }

    async fn serve(
        &mut self,
        connection: &Connection,
        page: i64,
        settled: Settled,
        notification: &mut Notification,
    ) -> Result<()> {
        self.end_pauses();
        if self.committer.has_untried() || self.taken.len() >= MOST_TAKEN {
            notification.wake_relay(&self.tenant, PAUSE_FOR_LOCKS);
        } else {
            self.read(connection, page, settled, notification).await?;
        }
        self.commit(notification).await?;
        self.park(notification).await?;
        if !self.committer.is_empty() {
            notification.wake_relay(&self.tenant, PAUSE_FOR_LOCKS);
        } else if !self.taken.is_empty() {
            notification.wake_relay(&self.tenant, PAUSE_AFTER_FAILURE);
        }
        Ok(())
    }

    fn end_pauses(&mut self) {
        // Another relay may have committed or parked the row.
        const FORGET_AFTER: Duration = Duration::from_secs(60);
        let taken = &mut self.taken;
        self.paused.retain(|row, (until, _)| *until > Instant::now() || !taken.remove(row));
        self.failures.retain(|_, (_, last)| last.elapsed() < FORGET_AFTER);
        self.stalls.retain(|_, (_, last)| last.elapsed() < FORGET_AFTER);
    }

    async fn read(
        &mut self,
        connection: &Connection,
        page: i64,
        settled: Settled,
        notification: &mut Notification,
    ) -> Result<()> {
        let (repository, tenant, cursors) = (&self.repository, &self.tenant, self.cursors);
        let paused_keys: &HashSet<OrderingKey> = &self.paused.values().filter_map(|(_, key)| *key).collect();
        let scan = Scan { repository, connection, tenant, cursors, page, taken: &self.taken, paused_keys };
        let (timers, starts, effects, messages, heads) = join5(
            timers::due(&scan),
            timers::due_starts(&scan),
            outbox::due(&scan, &mut self.trees),
            held_messages::due(&scan),
            cursors.heads(connection, std::slice::from_ref(tenant), settled),
        )
        .await;
        self.cursors = heads?.pop().map_or(cursors, |head| head.cursors);
        for queue in [timers, starts, effects, messages] {
            let Due { requests, again_in, unreadable, refused } = match queue {
                Ok(due) => due,
                Err(error) if error.is_unavailable() => return Err(error),
                Err(error) => {
                    tracing::error!(%error, tenant = self.tenant.as_str(), "a queue of the relay can't be read");
                    Due { again_in: Some(PAUSE_AFTER_FAILURE), ..Due::default() }
                }
            };
            again_in.into_iter().for_each(|delay| notification.wake_relay(&self.tenant, delay));
            unreadable.into_iter().for_each(|failed| self.fail(failed));
            self.to_park.extend(refused);
            for (source, request) in requests {
                if self.taken.insert(source.row) {
                    self.committer.push(request, source);
                }
            }
        }
        Ok(())
    }

    async fn commit(&mut self, notification: &mut Notification) -> Result<()> {
        let began = Instant::now();
        while !self.committer.is_empty() {
            let round = self.committer.run_once().await;
            notification.merge(round.notification);
            if let Some(error) = round.outage {
                return Err(error);
            }
            round.handed_back.iter().for_each(|source| _ = self.taken.remove(&source.row));
            let mut stalled = Vec::new();
            for (source, reply) in round.replies {
                self.taken.remove(&source.row);
                match reply {
                    Err(CommitError::Store(error)) if error.is_unavailable() => {
                        stalled.push(source.failed("can't be committed for now", error));
                    }
                    Err(CommitError::Store(error)) => self.fail(source.failed("can't be committed", error)),
                    // A call that can't start its instance has told its caller so.
                    Err(CommitError::Refused(
                        Refusal::NotStarted { .. } | Refusal::UnknownDefinition { .. },
                    )) if matches!(source.owner, Owner::Waiter(..)) => {}
                    // Parking drops the rows of a receiver that retention has deleted.
                    Err(CommitError::Refused(refusal)) if !refusal.is_harmless() => {
                        self.to_park.push(source.failed("was rejected", refusal));
                    }
                    _ => {
                        self.failures.remove(&source.row);
                        self.stalls.remove(&source.row);
                    }
                }
            }
            self.stall(stalled).await;
            if !self.committer.has_untried() || began.elapsed() > TURN_TIME {
                break;
            }
        }
        Ok(())
    }

    fn fail(&mut self, failed: Failed) {
        if count_failure(&mut self.failures, &failed) < TRIES {
            tracing::warn!(row = ?failed.source.row, cause = failed.cause, "a row is tried again in a moment");
            self.pause(&failed);
        } else {
            self.to_park.push(failed);
        }
    }

    /// Sets aside rows that may be sound, so that the others go on.
    async fn stall(&mut self, mut stalled: Vec<Failed>) {
        let Some(first) = stalled.first() else { return };
        tracing::warn!(rows = stalled.len(), cause = first.cause, "rows are tried again in a moment");
        stalled.iter().for_each(|one| self.pause(one));
        stalled.retain(|one| count_failure(&mut self.stalls, one) >= TRIES_IN_SILENCE);
        parking::report(&self.repository, &self.tenant, &stalled).await;
    }

    fn pause(&mut self, failed: &Failed) {
        self.taken.insert(failed.source.row);
        self.paused.insert(failed.source.row, (Instant::now() + PAUSE_AFTER_FAILURE, failed.source.key));
    }

    async fn park(&mut self, notification: &mut Notification) -> Result<()> {
        let failed = std::mem::take(&mut self.to_park);
        if failed.is_empty() {
            return Ok(());
        }
        match parking::park(&self.repository, &self.tenant, &failed).await {
            Ok(Parked { owners, left, .. }) => {
                notification.at_rest.extend(owners);
                for one in &failed {
                    match left.contains(&one.source.row) {
                        true => self.pause(one),
                        false => _ = self.failures.remove(&one.source.row),
                    }
                }
            }
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) => {
                tracing::error!(%error, cause = failed[0].cause, "rows can't be parked");
                // They stay in their queue, and whoever waits for them still shows why.
                parking::report(&self.repository, &self.tenant, &failed).await;
                failed.iter().for_each(|one| self.pause(one));
            }
        }
        Ok(())
    }
}

fn count_failure(failures: &mut Failures, failed: &Failed) -> u32 {
    let count = failures.get(&failed.source.row).map_or(1, |(count, _)| count + 1);
    failures.insert(failed.source.row, (count, Instant::now()));
    count
}
