//! What a worker asks for, and how far the job activator has got with it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio::time::Instant;
use weir_engine::{Selection, Variables};
use weir_protocol::{DefinitionId, Queue, Tenant};
use weir_runtime::repository::FoundWork;
use weir_runtime::use_cases::is_same;
use weir_store::Result;
use weir_store::definitions::Definition;
use weir_store::jobs::{JobOrder, Lock, Position};

/// A fetch that has this much in variables gets no further jobs.
const ENOUGH_BYTES: usize = 32 << 20;

pub struct Fetch {
    pub tenant: Tenant,
    pub worker: String,
    /// Of the token.
    pub user: String,
    pub most: usize,
    pub order: JobOrder,
    pub wait: Duration,
    pub topics: Vec<Topic>,
}

pub struct Topic {
    pub job_type: Arc<str>,
    pub lock: Duration,
    pub selection: Selection,
    pub filter: Filter,
}

/// A job must fit each part that is given.
#[derive(Default, PartialEq)]
pub struct Filter {
    pub business_key: Option<String>,
    pub definitions: Option<Vec<DefinitionName>>,
    pub keys: Option<Vec<String>>,
    pub version_tag: Option<String>,
    /// The process must have one of them.
    pub any_variable: Variables,
}

/// An id that a tool has kept from another engine may end in a number that is in use here.
#[derive(PartialEq)]
pub struct DefinitionName {
    pub id: DefinitionId,
    pub key_and_version: Option<(String, i32)>,
}

impl DefinitionName {
    fn means(&self, definition: &Definition) -> bool {
        let fits =
            |(key, version): &(String, i32)| *key == definition.process.key && *version == definition.version;
        self.id == definition.id && self.key_and_version.as_ref().is_none_or(fits)
    }
}

/// What filters can ask about a job's instance.
pub(super) struct FilteredInstance {
    pub definition: Arc<Definition>,
    pub business_key: Option<String>,
    /// Only those that some filter names.
    pub variables: Variables,
}

impl Filter {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn admits(&self, instance: &FilteredInstance) -> bool {
        let process = &instance.definition.process;
        let has = |(name, wanted)| instance.variables.get(name).is_some_and(|it| is_same(it, wanted));
        (self.business_key.is_none() || self.business_key == instance.business_key)
            && self.definitions.as_ref().is_none_or(|ids| ids.iter().any(|id| id.means(&instance.definition)))
            && self.keys.as_ref().is_none_or(|keys| keys.contains(&process.key))
            && (self.version_tag.is_none() || self.version_tag == process.version_tag)
            && (self.any_variable.is_empty() || self.any_variable.iter().any(has))
    }
}

type Reply = oneshot::Sender<Result<Vec<FoundWork>>>;

pub(super) struct Waiter {
    pub fetch: Fetch,
    pub deadline: Instant,
    /// For each topic, after where its queue has yet to be looked at, if at all.
    pub cursors: Vec<Option<Position>>,
    /// For each topic, whether a job may have come behind its cursor.
    missed: Vec<bool>,
    pub jobs: Vec<FoundWork>,
    pub reply: Reply,
    bytes: usize,
}

impl Waiter {
    pub fn new(fetch: Fetch, reply: Reply) -> Self {
        let (deadline, cursors) =
            (Instant::now() + fetch.wait, vec![Some(Position::START); fetch.topics.len()]);
        let missed = vec![false; fetch.topics.len()];
        Self { fetch, deadline, cursors, missed, jobs: Vec::new(), reply, bytes: 0 }
    }

    pub fn room(&self) -> usize {
        if self.bytes < ENOUGH_BYTES { self.fetch.most - self.jobs.len() } else { 0 }
    }

    pub fn take(&mut self, job: FoundWork, until: Timestamp) {
        self.bytes += job.variables.values().map(|value| value.as_str().len()).sum::<usize>();
        self.jobs.push(FoundWork { lock: Some(Lock { worker: self.fetch.worker.clone(), until }), ..job });
    }

    pub fn is_looking(&self) -> bool {
        self.room() > 0 && self.cursors.iter().any(Option::is_some)
    }

    fn would_wait(&self, now: Instant) -> bool {
        self.jobs.is_empty() && now < self.deadline
    }

    pub fn is_done(&self, now: Instant) -> bool {
        self.reply.is_closed() || !(self.is_looking() || self.would_wait(now))
    }

    /// Looks again at each queue for which `grown_from` gives a rank. A look that is under way
    /// is never sent back to the start, so it ends however many notifications come. Another follows it.
    pub fn wake(&mut self, now: Instant, grown_from: impl Fn(&Queue) -> Option<i64>) {
        if !self.would_wait(now) {
            return;
        }
        for ((topic, cursor), missed) in self.fetch.topics.iter().zip(&mut self.cursors).zip(&mut self.missed)
        {
            let Some(rank) = grown_from(&Queue::new(topic.job_type.clone(), self.fetch.tenant.0.clone()))
            else {
                continue;
            };
            let from = if self.fetch.order == JobOrder::Rank {
                Position::before_rank(rank)
            } else {
                Position::START
            };
            if cursor.is_none_or(|cursor| from < cursor && from != Position::START) {
                *cursor = Some(from);
            } else {
                *missed |= Some(from) < *cursor;
            }
        }
    }

    /// Notes how far a topic's queue has been looked at: `None` at its end.
    pub fn advance(&mut self, topic: usize, cursor: Option<Position>) {
        let starts_again =
            cursor.is_none() && std::mem::take(&mut self.missed[topic]) && self.would_wait(Instant::now());
        self.cursors[topic] = cursor.or(starts_again.then_some(Position::START));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notification_during_a_sorted_look_causes_one_more_look() {
        let wait = Duration::from_secs(3_600);
        let topic = Topic {
            job_type: "work".into(),
            lock: wait,
            selection: Selection::default(),
            filter: Filter::default(),
        };
        let order = JobOrder::Age { newest_first: true, priority_first: false };
        let fetch = Fetch {
            tenant: Tenant::default(),
            worker: "w".into(),
            user: "robot".into(),
            most: 1,
            order,
            wait,
            topics: vec![topic],
        };
        let (mut waiter, midway) = (Waiter::new(fetch, oneshot::channel().0), Some(Position::before_rank(5)));
        waiter.advance(0, midway);
        waiter.wake(Instant::now(), |_| Some(9));
        assert_eq!(waiter.cursors, [midway]);
        for expected in [Some(Position::START), None] {
            waiter.advance(0, None);
            assert_eq!(waiter.cursors, [expected]);
        }
    }
}
