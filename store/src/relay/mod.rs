//! Turns what is due in the database into requests: timers, effects between instances, and held
//! messages whose subscriber has appeared. Every request is fenced, so any number of relays may run.
//!
//! Tenants take turns. A turn commits a page of each of one tenant's queues, and a few run at once.

mod calls;
mod cleanup;
mod cursors;
mod due;
mod held;
mod lines;
mod outbox;
mod schedule;
mod signals;
mod survey;
mod timers;
mod trees;
mod turn;

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use self::cursors::{Cursors, Settled};
pub(crate) use self::lines::Line;
use self::schedule::Schedule;
pub use self::signals::ParkedDeliveries;
use self::survey::{Findings, Survey};
pub(crate) use self::trees::Origin;
use self::turn::TenantRelay;
use crate::{News, Store, StoreError, Tenant};

/// Each takes two connections.
const TURNS_AT_ONCE: usize = 3;
/// Rows that a turn takes from each queue.
const PAGE: i64 = 1_000;
/// The turn that takes the last free place is short, so that one place is always about to be free.
const SHORT_PAGE: i64 = 100;
/// The delay that a lost notification can cause, and the pause after an error.
const POLL: Duration = Duration::from_millis(250);

pub struct Relay {
    store: Store,
    schedule: Schedule,
    /// Those that are not having a turn.
    tenants: HashMap<Tenant, TenantRelay>,
    /// Where the survey found each tenant's first rows, for its next turn.
    fronts: HashMap<Tenant, Cursors>,
    settled: Settled,
    tasks: JoinSet<Done>,
}

enum Done {
    Turn { relay: Box<TenantRelay>, took: Duration, news: News, result: Result<(), StoreError> },
    Survey(Box<Survey>, Result<Findings, StoreError>),
}

/// What a turn or a look at all queues came to.
pub struct Progress {
    pub news: News,
    pub error: Option<StoreError>,
}

impl Relay {
    /// It has connections of its own, so that no request can keep it waiting for one.
    pub fn start(store: &Store) -> Self {
        let mut relay = Self {
            store: store.with_own_pools(),
            schedule: Schedule::default(),
            tenants: HashMap::new(),
            fronts: HashMap::new(),
            settled: Settled::default(),
            tasks: JoinSet::new(),
        };
        relay.survey(Box::default(), Duration::ZERO);
        relay
    }

    /// The tenant has work from this time on.
    pub fn wake(&mut self, tenant: Tenant, at: Instant) {
        self.schedule.wake(tenant, at);
    }

    /// Begins turns as they fall due, and returns when one has ended. Cancel safe.
    pub async fn next(&mut self) -> Progress {
        loop {
            while self.schedule.serving() < TURNS_AT_ONCE
                && let Some(tenant) = self.schedule.begin_turn(Instant::now())
            {
                self.take_turn(tenant);
            }
            let next = self.schedule.next_wake().filter(|_| self.schedule.serving() < TURNS_AT_ONCE);
            tokio::select! {
                Some(done) = self.tasks.join_next() => match done {
                    Ok(done) => return self.conclude(done),
                    Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                    // The runtime is shutting down.
                    Err(_) => std::future::pending().await,
                },
                Some(()) = OptionFuture::from(next.map(sleep_until)) => {}
            }
        }
    }

    fn take_turn(&mut self, tenant: Tenant) {
        let front = self.fronts.remove(&tenant);
        let known = self.tenants.remove(&tenant);
        let mut relay = Box::new(known.unwrap_or_else(|| TenantRelay::new(self.store.clone(), tenant)));
        front.into_iter().for_each(|front| relay.cursors.rewind_to(front));
        let page = if self.schedule.serving() < TURNS_AT_ONCE { PAGE } else { SHORT_PAGE };
        let settled = self.settled;
        self.tasks.spawn(async move {
            let (began, mut news) = (Instant::now(), News::default());
            let result = relay.take_turn(page, settled, &mut news).await;
            let took = began.elapsed();
            Done::Turn { relay, took, news, result }
        });
    }

    fn survey(&mut self, mut survey: Box<Survey>, after: Duration) {
        let store = self.store.clone();
        self.tasks.spawn(async move {
            sleep(after).await;
            let findings = survey.run_once(&store).await;
            Done::Survey(survey, findings)
        });
    }

    fn conclude(&mut self, done: Done) -> Progress {
        let now = Instant::now();
        let (mut news, error) = match done {
            Done::Turn { relay, took, mut news, result } => {
                let tenant = relay.tenant.clone();
                self.schedule.end_turn(&tenant, took);
                if result.is_ok() {
                    self.tenants.insert(tenant, *relay);
                } else {
                    // What it had yet to commit is read anew, so that no row overtakes one that failed.
                    news.relay_in.clear();
                    news.note_relay_in(&tenant.0, POLL);
                }
                (news, result.err())
            }
            Done::Survey(survey, findings) => {
                self.survey(survey, POLL);
                let mut news = News::default();
                let noted = findings.map(|Findings { settled, fronts }| {
                    self.settled = settled;
                    for front in fronts {
                        news.relay_in.push((front.tenant.0.clone(), front.due_in));
                        self.fronts.insert(front.tenant, front.cursors);
                    }
                });
                (news, noted.err())
            }
        };
        // What this relay found or caused is its own to follow up, so others need no waking.
        for (tenant, delay) in std::mem::take(&mut news.relay_in) {
            now.checked_add(delay).into_iter().for_each(|at| self.wake(Tenant(tenant.clone()), at));
        }
        Progress { news, error }
    }
}
