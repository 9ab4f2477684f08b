//! Everything that a batch writes. Except for those in `write_external.rs` and `write_parked.rs`, no two of
//! its statements touch one row, so they go to Postgres together and their order doesn't matter.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{try_join, try_join5};
use jiff::Timestamp;
use weir_engine::{InstanceId, Job, JobId, Listening, Sent, Start, Status, Step, TaskId, Variables};
use weir_protocol::{Notification, Queue, SignalId, Tenant};

use super::write_external::delete_reported;
use crate::Result;
use crate::definitions::Definition;
use crate::idempotency::{self, IdempotencyKey};
use crate::instances::FIRST_PARKED_INCIDENT;
use crate::instances::trees::Origin;
use crate::jobs::{LeasedJob, rank};
use crate::messages::Address;
use crate::sql::{Connection, Statement, sql};

/// An instance and the step that it took.
pub struct Stepped<'a> {
    pub id: InstanceId,
    pub definition: Arc<Definition>,
    pub started_at: Timestamp,
    /// Present if this step is its first.
    pub start: Option<&'a Start>,
    /// Present if another instance has started it in this step.
    pub origin: Option<&'a Origin>,
    pub step: Step,
    /// Those of the step's new jobs that go straight to a node.
    pub kept: Vec<LeasedJob>,
}

/// What a person says with a command. It is kept with the instance.
#[derive(Debug)]
pub struct Comment {
    pub person: String,
    pub content: String,
}

#[derive(Default)]
pub struct Writes<'a> {
    pub now: Timestamp,
    pub stepped: Vec<Stepped<'a>>,
    /// Jobs whose rows their fence or their report takes.
    pub deleted_jobs: HashSet<(InstanceId, JobId)>,
    /// Signals from outside, each with its name.
    pub signals: Vec<(SignalId, &'a Tenant, &'a str, &'a Variables)>,
    /// Messages from outside that are to be held, each with its time to live.
    pub messages: Vec<(&'a Address, &'a Variables, Duration)>,
    /// The instances whose incident for parked rows is retried.
    pub retried: Vec<InstanceId>,
    /// What tells callers that their called instance could not be started.
    pub not_started: Vec<(&'a Tenant, Sent)>,
    pub delivered_messages: Vec<i64>,
    pub commented: Vec<(InstanceId, Option<TaskId>, &'a Comment)>,
    /// Jobs that external workers have reported on.
    pub reported: Vec<(InstanceId, JobId)>,
    pub priorities: Vec<(InstanceId, JobId, i32)>,
    /// Each with the ids that a repeat of its request is answered with.
    pub keys: Vec<(&'a IdempotencyKey, Vec<i64>)>,
    pub(super) event_tenants: Vec<String>,
    /// The locked instances that have an incident for parked rows.
    pub(super) with_parked: HashSet<InstanceId>,
    oldest_first: bool,
}

impl<'a> Writes<'a> {
    /// Reads the clock and the settings, and draws ids for new instances. Call it once the instances are
    /// locked, so that an instance's time never runs backwards.
    pub async fn begin(
        connection: &Connection,
        locked: &[InstanceId],
        starts: usize,
    ) -> Result<(Self, Vec<InstanceId>)> {
        let (now, oldest_first, event_tenants, new_ids, with_parked): (_, _, _, Vec<i64>, Vec<i64>) = sql("
            SELECT clock_timestamp(), oldest_first, event_tenants,
                   ARRAY(SELECT nextval('instance_ids') FROM generate_series(1, $1)),
                   ARRAY(SELECT instance_id FROM incidents WHERE instance_id = ANY($2) AND id >= $3)
            FROM cluster")
        .bind(starts as i64)
        .column(locked, |id| id.0)
        .bind(FIRST_PARKED_INCIDENT)
        .row(connection)
        .await?;
        let with_parked = with_parked.into_iter().map(InstanceId).collect();
        let writes = Self { now, oldest_first, event_tenants, with_parked, ..Self::default() };
        Ok((writes, new_ids.into_iter().map(InstanceId).collect()))
    }

    /// One list of every step, flattened, each item beside its instance.
    pub(super) fn each<'s, T>(&'s self, list: impl Fn(&'s Step) -> &'s [T]) -> Vec<(&'s Stepped<'a>, &'s T)> {
        self.stepped.iter().flat_map(|one| list(&one.step).iter().map(move |item| (one, item))).collect()
    }

    pub fn rank(&self, instance: &Stepped, priority: i32) -> i64 {
        rank(instance.started_at, self.now, priority, self.oldest_first)
    }

    pub async fn write(&self, connection: &Connection) -> Result<Notification> {
        if !self.with_parked.is_empty() {
            self.release_parked(connection).await?;
        }
        let mut reported = self.reported.as_slice();
        if self.puts_deleted_job_back() {
            delete_reported(connection, std::mem::take(&mut reported)).await?;
        }
        try_join5(
            self.write_instances(connection),
            try_join(delete_reported(connection, reported), self.write_waits(connection)),
            try_join(self.write_messages(connection), self.write_sent(connection)),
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
        Ok(self.notification())
    }

    /// The next attempt at a job has the id of the last one.
    fn puts_deleted_job_back(&self) -> bool {
        let is_deleted = |(one, job): &(&Stepped, &Job)| self.deleted_jobs.contains(&(one.id, job.id));
        !self.reported.is_empty() && self.each(|step| &step.jobs.put).iter().any(is_deleted)
    }

    fn notification(&self) -> Notification {
        let mut notification = Notification::default();
        let tenants = (self.signals.iter().map(|(_, tenant, ..)| *tenant))
            .chain(self.messages.iter().map(|(address, ..)| &address.tenant))
            .chain(self.not_started.iter().map(|(tenant, _)| *tenant));
        tenants.for_each(|tenant| notification.wake_relay(tenant, Duration::ZERO));
        for instance in &self.stepped {
            let (step, tenant) = (&instance.step, &instance.definition.tenant);
            for job in step.jobs.put.iter().filter(|job| instance.lease_of(job.id).is_none()) {
                let queue = Queue { job_type: job.job_type.clone(), tenant: tenant.clone() };
                notification.ready.rewind(queue, self.rank(instance, job.priority));
            }
            for timer in &step.timers.put {
                notification
                    .wake_relay(tenant, timer.due_at.duration_since(self.now).try_into().unwrap_or_default());
            }
            if !step.sent.is_empty()
                || !step.returned.is_empty()
                || matches!(step.listening, Listening::Keys(_))
            {
                notification.wake_relay(tenant, Duration::ZERO);
            }
            if step.at_rest {
                notification.at_rest.push(instance.id);
            }
        }
        notification
    }
}

/// Gives a statement of `delete_from!` the instances and the ids within them.
pub(super) fn delete<'r, Id>(
    statement: &'static str,
    rows: &[(&Stepped, &Id)],
    number: fn(&Id) -> i64,
) -> Statement<'r> {
    sql(statement).owned_columns(rows.iter().map(|(instance, id)| (instance.id.0, number(id))))
}

impl Stepped<'_> {
    /// For an instance that existed before.
    pub fn new(id: InstanceId, definition: Arc<Definition>, started_at: Timestamp, step: Step) -> Self {
        Self { id, definition, started_at, start: None, origin: None, step, kept: Vec::new() }
    }

    pub(super) fn lease_of(&self, job: JobId) -> Option<&LeasedJob> {
        self.kept.iter().find(|kept| kept.job == job)
    }

    /// The business key, if this step gave the instance one or none.
    pub(super) fn new_business_key(&self) -> Option<Option<&str>> {
        self.step.business_key.as_ref().or(self.start.map(|start| &start.business_key)).map(Option::as_deref)
    }

    pub fn has_resumed(&self) -> bool {
        self.step.was_suspended && !self.step.suspended && !self.has_ended()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.step.status != Status::Active
    }
}
