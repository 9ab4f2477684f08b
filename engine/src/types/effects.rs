//! What a step asks its caller to store. Effects are netted: something opened and closed within
//! one step does not appear, and no id is both put and removed. Text in effects, unlike text in
//! variables, never holds NUL, and names, types and keys are at most 255 characters long.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bpmn_defs::{ElementIndex, Variables};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    CallId, Command, Delegation, IncidentId, InstanceId, JobId, Listening, Message, Move, PartId, Start,
    SubscriptionId, TaskId, TimerId, TraceContext, VisitId,
};

/// An instance's saved state, with those of its parts that the caller has loaded.
#[derive(Clone, Debug, Default)]
pub struct Saved {
    pub head: Vec<u8>,
    pub parts: BTreeMap<PartId, Vec<u8>>,
}

/// The result of running an instance to its next waits.
#[derive(Debug, Default)]
pub struct Step {
    pub head: Vec<u8>,
    pub parts: Changes<(PartId, Vec<u8>), PartId>,
    pub status: Status,
    /// While it is true, the store must remove the jobs that no worker has taken. On resuming, all jobs are
    /// put again, and a row that is still there with the same attempt must be left alone. A later step may
    /// remove a row that is already gone.
    pub suspended: bool,
    pub was_suspended: bool,
    /// The instance has ended, is suspended, has an incident, or waits for a person or a message.
    pub at_rest: bool,
    /// A put replaces an earlier attempt of the same job. A finished attempt is `removed` unless
    /// the step puts another.
    pub jobs: Changes<Job, JobId>,
    /// The pauses that external workers asked for with their failures, also during a suspension that ends.
    pub pauses: Vec<Pause>,
    pub timers: Changes<Timer, TimerId>,
    pub tasks: Changes<Task, TaskId>,
    pub incidents: Changes<Incident, IncidentId>,
    pub subscriptions: Changes<Subscription, SubscriptionId>,
    pub listening: Listening,
    /// The new business key, if the model set or cleared it.
    pub business_key: Option<Option<String>>,
    /// Visits that ended in this step.
    pub visits: Vec<Visit>,
    /// Visits of earlier steps that this step has rolled back. A withdrawn one comes with the reason. Some of
    /// the ids belong to tokens between elements, and have no row.
    pub rolled_back: Vec<(VisitId, Option<Box<Move>>)>,
    /// Effects on other instances, to be delivered in this order.
    pub sent: Vec<Sent>,
    /// Messages that were kept while it was suspended, and that it no longer waits for.
    pub returned: Vec<Message>,
    pub index: Index,
    pub trace: Option<TraceContext>,
}

/// What changed about the ways in which searches find the instance.
#[derive(Debug, Default)]
pub struct Index {
    /// For each element, the change in the number of tokens that wait there for anything but a job.
    pub waiting: Vec<(Arc<str>, i32)>,
    /// If any changed: the business key, the process's name and the texts in its small variables.
    pub texts: Option<Vec<String>>,
    /// The same without the variables of unreadable form fields, if the process has any.
    pub readable_texts: Option<Vec<String>>,
    /// Tasks that opened for the first time.
    pub created_tasks: Vec<TaskId>,
}

/// Rows to insert or replace, and rows to delete.
#[derive(Debug)]
pub struct Changes<T, Id> {
    pub put: Vec<T>,
    pub removed: Vec<Id>,
}

impl<T, Id> Default for Changes<T, Id> {
    fn default() -> Self {
        Self { put: Vec::new(), removed: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Active,
    Completed,
    Cancelled,
}

/// An attempt that is ready for a worker now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub id: JobId,
    pub element_id: Arc<str>,
    pub job_type: Arc<str>,
    /// Counts from 1 and never goes back.
    pub attempt: u32,
    /// The attempt before it failed, and no incident came between.
    pub is_retry: bool,
    /// The instance's priority plus the element's. Higher goes first.
    pub priority: i32,
}

/// The job's next attempt, if there is one, stays locked to the worker for this long.
#[derive(Clone, Debug)]
pub struct Pause {
    pub job: JobId,
    pub worker: Arc<str>,
    pub duration: Duration,
}

/// A timer event, or the pause before a job's next attempt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timer {
    pub id: TimerId,
    pub due_at: Timestamp,
    /// The id and the type of the job that waits for it.
    pub job: Option<(JobId, Arc<str>)>,
}

/// An open user task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub id: TaskId,
    pub element_id: Arc<str>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub assignee: Option<String>,
    /// Who gets it back when a delegation is resolved.
    pub owner: Option<String>,
    pub delegation: Option<Delegation>,
    pub candidate_users: Vec<String>,
    pub candidate_groups: Vec<String>,
    pub form_key: Option<String>,
    /// The model's form fields as a JSON array, with their defaults evaluated.
    pub form_fields: Option<bpmn_defs::Json>,
    pub priority: i32,
    pub due_at: Option<Timestamp>,
    pub follow_up_at: Option<Timestamp>,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incident {
    pub id: IncidentId,
    pub element_id: Arc<str>,
    pub message: String,
    pub created_at: Timestamp,
}

/// A wait for a message or a signal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subscription {
    pub id: SubscriptionId,
    pub kind: EventKind,
    pub name: Arc<str>,
    pub element_id: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EventKind {
    Message,
    Signal,
}

/// One entry of an instance's history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Visit {
    pub id: VisitId,
    pub element_id: Arc<str>,
    pub status: Status,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// The node that ran the element's job.
    pub node: Option<Arc<str>>,
    pub task: Option<TaskId>,
    /// The person who completed the task.
    pub user: Option<String>,
    pub rolled_back: bool,
    pub moved: Option<Box<Move>>,
}

/// An effect on other instances. It waits in the database, so its serialised form is part of the
/// storage format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sent {
    /// Starts a called instance. `start.caller` is set.
    Call { key: String, binding: Binding, start: Start },
    /// A command for the instance that this instance's `call` started.
    ToCalled { call: CallId, command: Command },
    /// A command for an instance whose id is known: the caller.
    To { instance: InstanceId, command: Command },
    /// For every other instance that waits for the signal, and for signal start events. The engine
    /// has already delivered it within the sending instance.
    Signal { name: String, variables: Variables },
    /// A job with a checkpoint was cancelled. Its cleanup runs as an instance of its own, which
    /// outlives the sender.
    Cleanup { job_type: Arc<str>, element_id: Arc<str>, checkpoint: bpmn_defs::Json },
}

/// Which version of a called process runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    Latest,
    /// The version that was deployed together with the caller.
    Deployment,
    Version(i32),
    VersionTag(String),
}

/// A way into a process other than a plain start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartEvent {
    pub element: ElementIndex,
    pub trigger: StartTrigger,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartTrigger {
    Event { kind: EventKind, name: String },
    Timer { due_at: Timestamp },
    Condition,
}
