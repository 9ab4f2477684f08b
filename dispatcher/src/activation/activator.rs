//! The loop that keeps the waiting fetches, and ends expired locks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, sleep_until};
use weir_protocol::TypePatterns;
use weir_runtime::{OutageLog, Runtime};
use weir_store::{Result, StoreError};

use super::fetch::Waiter;
use super::round::{self, give_back};

/// How soon it learns of locks that other dispatchers gave, and of nodes that came or went.
const EXPIRE_EVERY: Duration = Duration::from_millis(500);
/// The delay that a lost notification can cause.
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// For jobs whose rows somebody else is changing.
const PAUSE: Duration = Duration::from_millis(2);

struct Activator {
    runtime: Runtime,
    /// In the order in which they came.
    waiters: Vec<Waiter>,
    served: TypePatterns,
    /// What has been asked for since the last look at everything, or is waited for.
    topics: HashSet<Arc<str>>,
    /// The hub has yet to be told of them.
    has_new_topics: bool,
    expire_at: Instant,
    look_at: Instant,
}

pub(super) async fn run(runtime: Runtime, arrived: UnboundedReceiver<Waiter>) {
    let (now, (waiters, served, topics)) = (Instant::now(), Default::default());
    Activator { runtime, waiters, served, topics, has_new_topics: false, expire_at: now, look_at: now }
        .run(arrived)
        .await;
}

impl Activator {
    async fn run(mut self, mut arrived: UnboundedReceiver<Waiter>) {
        let stopping = self.runtime.stopping.clone();
        let mut outage = OutageLog::new("external tasks wait for the database");
        while !stopping.is_cancelled() {
            if !self.waiters.iter().any(Waiter::is_looking) {
                let next =
                    self.waiters.iter().map(|waiter| waiter.deadline).fold(self.expire_at, Instant::min);
                tokio::select! {
                    Some(waiter) = arrived.recv() => self.admit(waiter),
                    () = self.runtime.hub.grown() => {}
                    () = sleep_until(next) => {}
                    () = stopping.cancelled() => {}
                }
            }
            while let Ok(waiter) = arrived.try_recv() {
                self.admit(waiter);
            }
            let outcome = self.work().await;
            outage.note(&outcome);
            self.answer(outcome.err(), Waiter::is_done);
            if outage.is_failing() {
                sleep(EXPIRE_EVERY).await;
            }
        }
        self.answer(None, |_, _| true);
    }

    fn admit(&mut self, waiter: Waiter) {
        let known = self.topics.len();
        self.topics.extend(waiter.fetch.topics.iter().map(|topic| topic.job_type.clone()));
        self.has_new_topics |= self.topics.len() > known;
        self.waiters.push(waiter);
    }

    async fn work(&mut self) -> Result<()> {
        self.wake_waiters();
        let now = Instant::now();
        if now < self.expire_at && !self.waiters.iter().any(Waiter::is_looking) {
            return Ok(());
        }
        let expiry = self.runtime.store.expire_locks().await?;
        self.expire_at = now + expiry.next_expiry.unwrap_or(EXPIRE_EVERY).clamp(PAUSE, EXPIRE_EVERY);
        self.runtime.hub.announce(expiry.notification);
        self.wake_waiters();
        if expiry.served != self.served || self.look_at <= now {
            self.served = expiry.served;
            self.look_at_everything(now).await?;
        }
        // Before the first look, so that no notification falls between the two.
        if std::mem::take(&mut self.has_new_topics) {
            self.runtime.hub.await_types(
                self.topics.iter().filter(|topic| !self.served.is_for_nodes(topic)).cloned().collect(),
            );
        }
        for waiter in self.waiters.iter_mut().filter(|waiter| waiter.is_looking()) {
            for (topic, cursor) in waiter.fetch.topics.iter().zip(&mut waiter.cursors) {
                cursor.take_if(|_| waiter.reply.is_closed() || self.served.is_for_nodes(&topic.job_type));
            }
        }
        if self.waiters.iter().any(Waiter::is_looking) && round::run(&self.runtime, &mut self.waiters).await?
        {
            sleep(PAUSE).await;
        }
        Ok(())
    }

    fn wake_waiters(&mut self) {
        let (now, grown) = (Instant::now(), self.runtime.hub.take_ready());
        if !grown.0.is_empty() {
            self.waiters.iter_mut().for_each(|waiter| waiter.wake(now, |queue| grown.0.get(queue).copied()));
        }
    }

    async fn look_at_everything(&mut self, now: Instant) -> Result<()> {
        (self.look_at, self.has_new_topics) = (now + LOOK_EVERY, true);
        self.waiters.iter_mut().for_each(|waiter| waiter.wake(now, |_| Some(i64::MIN)));
        let awaited = self.waiters.iter().flat_map(|waiter| &waiter.fetch.topics);
        let awaited = awaited.map(|topic| topic.job_type.clone()).collect();
        let asked = Vec::from_iter(std::mem::replace(&mut self.topics, awaited));
        if asked.is_empty() { Ok(()) } else { self.runtime.store.note_external_topics(&asked).await }
    }

    /// A long poll outlasts a failure if it can, since some clients pause for minutes after an error.
    fn answer(&mut self, failure: Option<StoreError>, is_done: fn(&Waiter, Instant) -> bool) {
        let now = Instant::now();
        let must_end =
            |waiter: &Waiter| failure.is_some() && (waiter.deadline <= now || !waiter.jobs.is_empty());
        for Waiter { jobs, reply, .. } in self.waiters.extract_if(.., |it| is_done(it, now) || must_end(it)) {
            let answer = failure.clone().filter(|_| jobs.is_empty()).map_or(Ok(jobs), Err);
            if let Err(Ok(jobs)) = reply.send(answer) {
                give_back(&self.runtime, jobs);
            }
        }
    }
}
