//! Turns what is due in the database into requests: timers, effects between instances, and held
//! messages whose subscriber has appeared. Every request is fenced, so any number of relays may run.
//!
//! Tenants take turns. A turn commits a page of each of one tenant's queues, and a few run at once.

mod cleanup;
mod due;
mod effect;
mod held_messages;
mod outbox;
mod parking;
mod poller;
mod schedule;
mod timers;
mod trees;
mod turn;

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use weir_protocol::{Notification, Tenant};
use weir_store::Result;
use weir_store::relay::{Cursors, Settled};

use self::poller::{Findings, Poller};
use self::schedule::Schedule;
use self::turn::TenantRelay;
use crate::NotificationHub;
use crate::outage_log::OutageLog;
use crate::repository::Repository;

/// Each takes two connections.
const TURNS_AT_ONCE: usize = 3;
/// Rows that a turn takes from each queue.
const PAGE: i64 = 1_000;
/// The turn that takes the last free place is short, so that one place is always about to be free.
const SHORT_PAGE: i64 = 100;
/// The delay that a lost notification can cause, and the pause after an error.
const POLL: Duration = Duration::from_millis(250);

struct Relay {
    repository: Repository,
    schedule: Schedule,
    /// Those that are not having a turn.
    tenants: HashMap<Tenant, TenantRelay>,
    /// Where the poller found each tenant's first rows, for its next turn.
    heads: HashMap<Tenant, Cursors>,
    settled: Settled,
    tasks: JoinSet<Done>,
}

enum Done {
    Turn { relay: Box<TenantRelay>, took: Duration, notification: Notification, result: Result<()> },
    Poller(Box<Poller>, Result<Findings>),
}

/// Runs for ever, on connections of its own, so that no request can keep it waiting for one.
pub async fn run_relay(repository: Repository, hub: NotificationHub) {
    let (schedule, tenants, heads, settled, tasks) = Default::default();
    let mut relay =
        Relay { repository: repository.with_own_pools(), schedule, tenants, heads, settled, tasks };
    let mut outage = OutageLog::new("timers and messages wait for the database");
    relay.poll(Box::default(), Duration::ZERO);
    loop {
        while relay.has_room()
            && let Some(tenant) = relay.schedule.begin_turn(Instant::now())
        {
            relay.take_turn(tenant);
        }
        let next = relay.schedule.next_wake().filter(|_| relay.has_room());
        tokio::select! {
            work = hub.relay_work() => work.into_iter().for_each(|(tenant, at)| relay.schedule.wake(tenant, at)),
            Some(done) = relay.tasks.join_next() => match done {
                Ok(done) => {
                    let (notification, result) = relay.conclude(done);
                    hub.announce(notification);
                    outage.note(&result);
                }
                Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                // The process is shutting down.
                Err(_) => return,
            },
            Some(()) = OptionFuture::from(next.map(sleep_until)) => {}
        }
    }
}

impl Relay {
    fn has_room(&self) -> bool {
        self.schedule.serving() < TURNS_AT_ONCE
    }

    fn take_turn(&mut self, tenant: Tenant) {
        let head = self.heads.remove(&tenant);
        let known = self.tenants.remove(&tenant);
        let mut relay = Box::new(known.unwrap_or_else(|| TenantRelay::new(self.repository.clone(), tenant)));
        head.into_iter().for_each(|head| relay.cursors.rewind_to(head));
        let page = if self.has_room() { PAGE } else { SHORT_PAGE };
        let settled = self.settled;
        self.tasks.spawn(async move {
            let (began, mut notification) = (Instant::now(), Notification::default());
            let result = relay.take_turn(page, settled, &mut notification).await;
            let took = began.elapsed();
            Done::Turn { relay, took, notification, result }
        });
    }

    fn poll(&mut self, mut poller: Box<Poller>, after: Duration) {
        let store = self.repository.store.clone();
        self.tasks.spawn(async move {
            sleep(after).await;
            let findings = poller.run_once(&store).await;
            Done::Poller(poller, findings)
        });
    }

    fn conclude(&mut self, done: Done) -> (Notification, Result<()>) {
        let now = Instant::now();
        let (mut notification, result) = match done {
            Done::Turn { relay, took, mut notification, result } => {
                let tenant = relay.tenant.clone();
                self.schedule.end_turn(&tenant, took);
                if result.is_ok() {
                    self.tenants.insert(tenant, *relay);
                } else {
                    // What it had yet to commit is read anew, so that no row overtakes one that failed.
                    notification.relay_in.clear();
                    notification.wake_relay(&tenant, POLL);
                }
                (notification, result)
            }
            Done::Poller(poller, findings) => {
                self.poll(poller, POLL);
                let mut notification = Notification::default();
                let noted = findings.map(|Findings { settled, heads }| {
                    self.settled = settled;
                    for head in heads {
                        notification.wake_relay(&head.tenant, head.due_in);
                        self.heads.insert(head.tenant, head.cursors);
                    }
                });
                (notification, noted)
            }
        };
        // What this relay found or caused is its own to follow up, so others need no waking.
        for (tenant, delay) in std::mem::take(&mut notification.relay_in) {
            now.checked_add(delay).into_iter().for_each(|at| self.schedule.wake(tenant.clone(), at));
        }
        (notification, result)
    }
}
