//! Everything that a batch writes. But for those in `write_external.rs` and `write_parked.rs`, no two of
//! its statements touch one row, so they go to Postgres together and their order doesn't matter.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use diesel_async::AsyncPgConnection;
use futures_util::future::{try_join, try_join5};
use jiff::Timestamp;
use weir_engine::{CallEvent, Command, InstanceId, JobId, Listening, Sent, Start, Status, Step, TaskId};

use super::rank::rank;
use super::request::Comment;
use super::{Action, Fence, NewInstance, News, Refusal, Request, idempotency};
use crate::relay::Origin;
use crate::sql::sql;
use crate::{Address, Definition, DefinitionRef, IdempotencyKey, SignalId, StoreError, Tenant};

/// An instance and the step that it took.
pub(super) struct Stepped<'a> {
    pub id: InstanceId,
    pub definition: Arc<Definition>,
    pub started_at: Timestamp,
    /// Present if this step is its first.
    pub start: Option<&'a Start>,
    /// Present if another instance has started it in this step.
    pub origin: Option<&'a Origin>,
    pub step: Step,
}

pub(super) struct Writes<'a> {
    pub now: Timestamp,
    oldest_first: bool,
    pub event_tenants: Vec<String>,
    pub stepped: Vec<Stepped<'a>>,
    /// Jobs whose rows their fence or their report takes.
    pub deleted_jobs: HashSet<(InstanceId, JobId)>,
    /// Those that came from outside.
    pub signals: Vec<(SignalId, &'a Action)>,
    /// Messages from outside that are to be held.
    pub messages: Vec<&'a Action>,
    /// The locked instances that have an incident for parked rows.
    pub with_parked: HashSet<InstanceId>,
    /// Those of them whose incident is retried.
    pub retried: Vec<InstanceId>,
    /// Word to callers whose called instance could not be started.
    pub not_started: Vec<(&'a Tenant, Sent)>,
    pub delivered_messages: Vec<i64>,
    pub commented: Vec<(InstanceId, Option<TaskId>, &'a Comment)>,
    pub reported: Vec<(InstanceId, JobId)>,
    pub priorities: Vec<(InstanceId, JobId, i32)>,
    keys: Vec<(&'a IdempotencyKey, Vec<i64>)>,
}

impl<'a> Writes<'a> {
    pub(super) fn new(now: Timestamp, oldest_first: bool, event_tenants: Vec<String>) -> Self {
        Self {
            now,
            oldest_first,
            event_tenants,
            stepped: Vec::new(),
            deleted_jobs: HashSet::new(),
            signals: Vec::new(),
            messages: Vec::new(),
            with_parked: HashSet::new(),
            retried: Vec::new(),
            not_started: Vec::new(),
            delivered_messages: Vec::new(),
            commented: Vec::new(),
            reported: Vec::new(),
            priorities: Vec::new(),
            keys: Vec::new(),
        }
    }

    pub(super) fn accept(&mut self, request: &'a Request, instances: &[InstanceId]) {
        match &request.fence {
            Fence::Key(key) => self.keys.push((key, instances.iter().map(|id| id.0).collect())),
            Fence::HeldMessage(id) => self.delivered_messages.push(*id),
            _ => {}
        }
        match request.action {
            Action::Command { instance, command: Command::ReportJob { job, .. }, .. } => {
                self.reported.push((instance, job));
                self.deleted_jobs.insert((instance, job));
            }
            Action::Command { instance, command: Command::SetPriority { job, priority }, .. } => {
                self.priorities.push((instance, job, priority));
            }
            _ => {}
        }
        if let (Some(comment), Action::Command { instance, command, .. }) =
            (&request.comment, &request.action)
        {
            self.commented.push((*instance, command.task(), comment));
        }
    }

    /// Its idempotency key remembers the signal in the place of instances.
    pub(super) fn accept_signal(&mut self, request: &'a Request, id: SignalId) {
        self.signals.push((id, &request.action));
        if let Fence::Key(key) = &request.fence {
            self.keys.push((key, vec![id.0]));
        }
    }

    pub(super) fn tell_caller(&mut self, new: &'a NewInstance, refusal: &Refusal) {
        if let (Some(caller), DefinitionRef::Key { tenant, .. }) = (&new.start.caller, &new.definition) {
            let event = CallEvent::NotStarted { reason: refusal.to_string() };
            let command = Command::Called { call: caller.call, event };
            self.not_started.push((tenant, Sent::To { instance: caller.instance, command }));
        }
    }

    /// One list of every step, flattened, each item beside its instance.
    pub(super) fn each<'s, T>(&'s self, list: impl Fn(&'s Step) -> &'s [T]) -> Vec<(&'s Stepped<'a>, &'s T)> {
        self.stepped.iter().flat_map(|one| list(&one.step).iter().map(move |item| (one, item))).collect()
    }

    pub(super) fn rank(&self, instance: &Stepped, priority: i32) -> i64 {
        rank(instance.started_at, self.now, priority, self.oldest_first)
    }

    pub(super) async fn write(&self, connection: &AsyncPgConnection) -> Result<News, StoreError> {
        if !self.with_parked.is_empty() {
            self.release_parked(connection).await?;
        }
        if !self.reported.is_empty() {
            self.delete_reported(connection).await?;
        }
        try_join5(
            self.write_instances(connection),
            self.write_waits(connection),
            self.write_events(connection),
            try_join(self.write_search(connection), self.write_feed(connection)),
            idempotency::record(connection, &self.keys),
        )
        .await?;
        if !self.priorities.is_empty() || self.stepped.iter().any(|one| !one.step.pauses.is_empty()) {
            self.write_external(connection).await?;
        }
        if !self.with_parked.is_empty() {
            self.settle_parked(connection).await?;
        }
        Ok(self.news())
    }

    fn news(&self) -> News {
        let mut news = News::default();
        for action in self.signals.iter().map(|(_, signal)| signal).chain(&self.messages) {
            if let Action::Signal { tenant, .. }
            | Action::HoldMessage { address: Address { tenant, .. }, .. } = action
            {
                news.note_relay_in(&tenant.0, Duration::ZERO);
            }
        }
        self.not_started.iter().for_each(|(tenant, _)| news.note_relay_in(&tenant.0, Duration::ZERO));
        for instance in &self.stepped {
            let (step, tenant) = (&instance.step, &instance.definition.tenant.0);
            for job in &step.jobs.put {
                news.note_ready(&job.job_type, tenant, self.rank(instance, job.priority));
            }
            for timer in &step.timers.put {
                news.note_relay_in(
                    tenant,
                    timer.due_at.duration_since(self.now).try_into().unwrap_or_default(),
                );
            }
            if !step.sent.is_empty()
                || !step.returned.is_empty()
                || matches!(step.listening, Listening::Keys(_))
            {
                news.note_relay_in(tenant, Duration::ZERO);
            }
            if step.at_rest {
                news.rested.push(instance.id);
            }
        }
        news
    }
}

/// Runs a statement that takes instance ids and ids within them.
pub(super) async fn delete<Id: Sync>(
    connection: &AsyncPgConnection,
    statement: &'static str,
    rows: Vec<(&Stepped<'_>, &Id)>,
    number: fn(&Id) -> i64,
) -> Result<(), StoreError> {
    sql(statement)
        .column(&rows, |(instance, _)| instance.id.0)
        .column(&rows, |(_, id)| number(id))
        .execute_if_any(connection)
        .await
}

impl Stepped<'_> {
    /// The business key, if this step gave the instance one or none.
    pub(super) fn new_business_key(&self) -> Option<Option<&str>> {
        self.step.business_key.as_ref().or(self.start.map(|start| &start.business_key)).map(Option::as_deref)
    }

    pub(super) fn has_resumed(&self) -> bool {
        self.step.was_suspended && !self.step.suspended && !self.has_ended()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.step.status != Status::Active
    }
}
