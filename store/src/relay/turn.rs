//! One tenant's turn: read a page of each queue, commit it, and park what keeps failing.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use diesel_async::AsyncPgConnection;
use futures_util::future::join5;
use tokio::time::Instant;

use super::cursors::{Cursors, Settled};
use super::due::{Due, Scan, Source};
use super::trees::Trees;
use super::{Line, held, outbox, timers};
use crate::parked::{Failed, Owner, Parked, Row};
use crate::sql::sql;
use crate::{CommitError, Committer, News, OnOutage, Refusal, Store, StoreError, Tenant};

/// After this long a turn begins no further commit.
const TURN_TIME: Duration = Duration::from_millis(50);
/// A row is parked when it has failed this often. An outage of Postgres is no failure of the row's.
const TRIES: u32 = 3;
/// A row that keeps failing with an error which may be the server's is never parked. After this many
/// tries it has an incident, which closes by itself.
const TRIES_IN_SILENCE: u32 = 10;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const PAUSE_FOR_LOCKS: Duration = Duration::from_millis(2);
const PAUSE_FOR_OTHER_RELAY: Duration = Duration::from_millis(10);
/// Rows that wait for locked instances stay in memory, so reading stops at this many.
const MOST_TAKEN: usize = 10_000;

/// What the relay keeps of a tenant from turn to turn.
pub(super) struct TenantRelay {
    pub tenant: Tenant,
    pub cursors: Cursors,
    store: Store,
    committer: Committer<Source>,
    taken: HashSet<Row>,
    /// How often each row has failed, and when it last did.
    failures: HashMap<Row, (u32, Instant)>,
    /// The same for failures that may be the server's.
    stalls: HashMap<Row, (u32, Instant)>,
    /// Until when each row waits for its next try, and the line that waits behind it.
    paused: HashMap<Row, (Instant, Option<Line>)>,
    to_park: Vec<Failed>,
    trees: Trees,
}

impl TenantRelay {
    pub(super) fn new(store: Store, tenant: Tenant) -> Self {
        Self {
            tenant,
            cursors: Cursors::default(),
            committer: Committer::new(store.clone(), OnOutage::Isolate),
            store,
            taken: HashSet::new(),
            failures: HashMap::new(),
            stalls: HashMap::new(),
            paused: HashMap::new(),
            to_park: Vec::new(),
            trees: Trees::default(),
        }
    }

    /// `News::relay_in` says when the next one is due. After an error the relay must be dropped.
    pub(super) async fn take_turn(
        &mut self,
        page: i64,
        settled: Settled,
        news: &mut News,
    ) -> Result<(), StoreError> {
        let connection = self.store.job_path().await?;
        // The lock only spares other relays from reading the same rows. It is another one each second,
        // so a relay that freezes with it stops nobody.
        let lock: Option<i64> = sql("
            SELECT CASE WHEN pg_try_advisory_lock(key) THEN key END
            FROM hashtextextended('relay ' || $1, extract(epoch FROM now())::bigint) AS key")
        .bind(self.tenant.as_str())
        .row(&connection)
        .await?;
        let Some(lock) = lock else {
            news.note_relay_in(&self.tenant.0, PAUSE_FOR_OTHER_RELAY);
            return Ok(());
        };
        let served = self.serve(&connection, page, settled, news).await;
        let unlocked = sql("SELECT pg_advisory_unlock($1)").bind(lock).execute(&connection).await;
        served.and(unlocked.map(drop))
    }

    async fn serve(
        &mut self,
        connection: &AsyncPgConnection,
        page: i64,
        settled: Settled,
        news: &mut News,
    ) -> Result<(), StoreError> {
        self.end_pauses();
        if self.committer.has_untried() || self.taken.len() >= MOST_TAKEN {
            news.note_relay_in(&self.tenant.0, PAUSE_FOR_LOCKS);
        } else {
            self.read(connection, page, settled, news).await?;
        }
        self.commit(news).await?;
        self.park(news).await?;
        if !self.committer.is_empty() {
            news.note_relay_in(&self.tenant.0, PAUSE_FOR_LOCKS);
        } else if !self.taken.is_empty() {
            news.note_relay_in(&self.tenant.0, PAUSE_AFTER_FAILURE);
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
        connection: &AsyncPgConnection,
        page: i64,
        settled: Settled,
        news: &mut News,
    ) -> Result<(), StoreError> {
        let (store, tenant, cursors) = (&self.store, &self.tenant, self.cursors);
        let paused_lines: &HashSet<Line> = &self.paused.values().filter_map(|(_, line)| *line).collect();
        let scan = Scan { store, connection, tenant, cursors, page, taken: &self.taken, paused_lines };
        let (timers, starts, effects, messages, fronts) = join5(
            timers::due(&scan),
            timers::due_starts(&scan),
            outbox::due(&scan, &mut self.trees),
            held::due(&scan),
            cursors.fronts(connection, std::slice::from_ref(tenant), settled),
        )
        .await;
        self.cursors = fronts?.pop().map_or(cursors, |front| front.cursors);
        for queue in [timers, starts, effects, messages] {
            let Due { requests, again_in, unreadable, refused } = match queue {
                Ok(due) => due,
                Err(error) if error.is_unavailable() => return Err(error),
                Err(error) => {
                    tracing::error!(%error, tenant = self.tenant.as_str(), "a queue of the relay can't be read");
                    Due { again_in: Some(PAUSE_AFTER_FAILURE), ..Due::default() }
                }
            };
            again_in.into_iter().for_each(|delay| news.note_relay_in(&self.tenant.0, delay));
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

    async fn commit(&mut self, news: &mut News) -> Result<(), StoreError> {
        let began = Instant::now();
        while !self.committer.is_empty() {
            let round = self.committer.run_once().await;
            news.merge(round.news);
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
        let (count, last) = self.failures.entry(failed.row).or_insert((0, Instant::now()));
        (*count, *last) = (*count + 1, Instant::now());
        if *count < TRIES {
            tracing::warn!(row = ?failed.row, cause = failed.cause, "a row is tried again in a moment");
            self.pause(&failed);
        } else {
            self.to_park.push(failed);
        }
    }

    /// Sets aside rows that may be sound, so that the others go on.
    async fn stall(&mut self, stalled: Vec<Failed>) {
        let Some(first) = stalled.first() else { return };
        tracing::warn!(rows = stalled.len(), cause = first.cause, "rows are tried again in a moment");
        let mut stuck = Vec::new();
        for one in stalled {
            self.pause(&one);
            let (count, last) = self.stalls.entry(one.row).or_insert((0, Instant::now()));
            (*count, *last) = (*count + 1, Instant::now());
            if let Owner::Waiter(instance, _) = one.owner
                && *count >= TRIES_IN_SILENCE
            {
                stuck.push((instance, one.cause));
            }
        }
        self.store.report_stuck(stuck).await;
    }

    fn pause(&mut self, failed: &Failed) {
        self.taken.insert(failed.row);
        self.paused.insert(failed.row, (Instant::now() + PAUSE_AFTER_FAILURE, failed.line));
    }

    async fn park(&mut self, news: &mut News) -> Result<(), StoreError> {
        let failed = std::mem::take(&mut self.to_park);
        if failed.is_empty() {
            return Ok(());
        }
        match self.store.park(&self.tenant, &failed).await {
            Ok(Parked { owners, left }) => {
                news.rested.extend(owners);
                failed
                    .iter()
                    .filter(|one| !left.contains(&one.row))
                    .for_each(|one| _ = self.failures.remove(&one.row));
                failed.iter().filter(|one| left.contains(&one.row)).for_each(|one| self.pause(one));
            }
            Err(error) if error.is_unavailable() => return Err(error),
            Err(error) => {
                tracing::error!(%error, cause = failed[0].cause, "rows can't be parked");
                // They stay in their queue, and whoever waits for them still shows why.
                let stuck = failed.iter().filter_map(|one| match one.owner {
                    Owner::Waiter(instance, _) => Some((instance, one.cause.clone())),
                    _ => None,
                });
                self.store.report_stuck(stuck.collect()).await;
                failed.iter().for_each(|one| self.pause(one));
            }
        }
        Ok(())
    }
}
