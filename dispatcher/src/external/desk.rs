//! The loop that keeps the waiting fetches, and ends expired locks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use weir_engine::{InstanceId, JobId};
use weir_runtime::NotificationHub;
use weir_runtime::use_cases::NodeTypes;
use weir_store::external::FoundWork;
use weir_store::{Store, StoreError};

use super::fetch::Waiter;
use super::round;

/// How soon it learns of locks that other dispatchers gave, and of nodes that came or went.
const SURVEY_EVERY: Duration = Duration::from_millis(500);
/// The delay that lost news can cause.
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// For jobs whose rows somebody else is changing.
const PAUSE: Duration = Duration::from_millis(2);

pub(super) struct Desk {
    store: Store,
    hub: NotificationHub,
    /// In the order in which they came.
    waiters: Vec<Waiter>,
    served: NodeTypes,
    /// What has been asked for since the last look at everything, or is waited for.
    topics: HashSet<Arc<str>>,
    /// The hub has yet to be told of them.
    has_new_topics: bool,
    survey_at: Instant,
    look_at: Instant,
}

impl Desk {
    pub fn new(store: Store, hub: NotificationHub) -> Self {
        let (now, served) = (Instant::now(), NodeTypes::default());
        Self {
            store,
            hub,
            waiters: Vec::new(),
            served,
            topics: HashSet::new(),
            has_new_topics: false,
            survey_at: now,
            look_at: now,
        }
    }

    pub async fn run(mut self, mut arrived: UnboundedReceiver<Waiter>, stopping: CancellationToken) {
        let mut is_failing = false;
        while !stopping.is_cancelled() {
            if !self.waiters.iter().any(Waiter::is_looking) {
                let next =
                    self.waiters.iter().map(|waiter| waiter.deadline).fold(self.survey_at, Instant::min);
                tokio::select! {
                    Some(waiter) = arrived.recv() => self.admit(waiter),
                    () = self.hub.grown() => {}
                    () = sleep_until(next) => {}
                    () = stopping.cancelled() => {}
                }
            }
            while let Ok(waiter) = arrived.try_recv() {
                self.admit(waiter);
            }
            let outcome = self.work().await;
            if let (Err(error), false) = (&outcome, std::mem::replace(&mut is_failing, outcome.is_err())) {
                tracing::warn!(%error, "external tasks wait for the database");
            }
            self.answer(outcome.err(), Waiter::is_done);
            if is_failing {
                sleep(SURVEY_EVERY).await;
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

    async fn work(&mut self) -> Result<(), StoreError> {
        self.hear();
        let now = Instant::now();
        if now < self.survey_at && !self.waiters.iter().any(Waiter::is_looking) {
            return Ok(());
        }
        let survey = self.store.expire_locks().await?;
        self.survey_at = now + survey.next_expiry.unwrap_or(SURVEY_EVERY).clamp(PAUSE, SURVEY_EVERY);
        self.hub.announce(survey.news);
        self.hear();
        let served = NodeTypes::new(survey.served);
        if served != self.served || self.look_at <= now {
            self.served = served;
            self.look_at_everything(now).await?;
        }
        // Before the first look, so that no news falls between the two.
        if std::mem::take(&mut self.has_new_topics) {
            self.hub.await_types(
                self.topics.iter().filter(|topic| !self.served.covers(topic)).cloned().collect(),
            );
        }
        for waiter in self.waiters.iter_mut().filter(|waiter| waiter.is_looking()) {
            for (topic, cursor) in waiter.fetch.topics.iter().zip(&mut waiter.cursors) {
                cursor.take_if(|_| waiter.reply.is_closed() || self.served.covers(&topic.job_type));
            }
        }
        if self.waiters.iter().any(Waiter::is_looking)
            && round::run(&self.store, &self.hub, &mut self.waiters).await?
        {
            sleep(PAUSE).await;
        }
        Ok(())
    }

    fn hear(&mut self) {
        let (now, grown) = (Instant::now(), self.hub.take_ready());
        if !grown.is_empty() {
            self.waiters.iter_mut().for_each(|waiter| waiter.wake(now, |queue| grown.get(queue).copied()));
        }
    }

    async fn look_at_everything(&mut self, now: Instant) -> Result<(), StoreError> {
        (self.look_at, self.has_new_topics) = (now + LOOK_EVERY, true);
        self.waiters.iter_mut().for_each(|waiter| waiter.wake(now, |_| Some(i64::MIN)));
        let awaited = self.waiters.iter().flat_map(|waiter| &waiter.fetch.topics);
        let awaited = awaited.map(|topic| topic.job_type.clone()).collect();
        let asked = Vec::from_iter(std::mem::replace(&mut self.topics, awaited));
        if asked.is_empty() { Ok(()) } else { self.store.note_external_topics(&asked).await }
    }

    /// A long poll outlasts a failure if it can, since some clients pause for minutes after an error.
    fn answer(&mut self, failure: Option<StoreError>, is_done: fn(&Waiter, Instant) -> bool) {
        let now = Instant::now();
        let must_end =
            |waiter: &Waiter| failure.is_some() && (waiter.deadline <= now || !waiter.jobs.is_empty());
        for Waiter { jobs, reply, .. } in self.waiters.extract_if(.., |it| is_done(it, now) || must_end(it)) {
            let answer = failure.clone().filter(|_| jobs.is_empty()).map_or(Ok(jobs), Err);
            if let Err(Ok(jobs)) = reply.send(answer) {
                give_back(&self.store, &self.hub, jobs);
            }
        }
    }
}

/// Unlocks jobs that won't reach their worker. If that fails, their locks expire.
pub fn give_back(store: &Store, hub: &NotificationHub, jobs: Vec<FoundWork>) {
    unlock_soon(store, hub, jobs.iter().map(|open| (open.instance, JobId(open.work.id))).collect());
}

pub(super) fn unlock_soon(store: &Store, hub: &NotificationHub, jobs: Vec<(InstanceId, JobId)>) {
    let (store, hub) = (store.clone(), hub.clone());
    tokio::spawn(async move {
        for (instance, job) in jobs {
            hub.announce(store.unlock(instance, job).await.unwrap_or_default());
        }
    });
}
