//! What a token can wait for.

use std::sync::Arc;

use bpmn_defs::{Json, Variables};
use serde::{Deserialize, Serialize};

use super::{InlineOrPart, Micros, is_default};
use crate::types::{
    CallId, Checkpoint, Delegation, EventKind, Failure, IncidentId, JobId, SubscriptionId, Task, TaskId,
    TimerId,
};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Wait {
    /// The outcome of an attempt that is ready or running.
    Job(JobId),
    /// The late answer to an attempt, or the timer of its time limit. A reserved one has come during a suspension.
    Answer { job: JobId, id: TimerId, due: Micros, is_reserved: bool },
    /// The pause before a job's next attempt.
    Backoff { id: TimerId, due: Micros },
    /// A timer event.
    Timer { id: TimerId, due: Micros, cycle: Option<Box<Cycle>> },
    /// `rests` is true for a message that the instance can't go on without: see [`Wait::rests`].
    Subscription { id: SubscriptionId, kind: EventKind, name: Arc<str>, rests: bool },
    /// A person who completes the user task.
    Task(TaskId),
    /// The end of a called instance.
    Call(CallId),
    /// A retry, after something has failed.
    Incident { id: IncidentId, message: String, at: Micros },
    /// A change of the variables that a conditional event reads.
    Condition,
    /// The lock on the instance's code, to run its stage.
    Code {
        /// Who caused the event.
        user: Option<String>,
    },
    /// The same lock, to begin an attempt at its job.
    #[serde(rename = "Script")]
    Attempt,
    /// A receive task without a message.
    Proceed,
    /// Tokens on the other flows into a gateway.
    Join,
    /// The tokens inside it.
    Children,
    /// One of the events after an event-based gateway.
    Events,
    /// The end of the tokens that it has interrupted, which still run their listeners.
    #[serde(rename = "Turn")]
    Terminations,
    /// Its child with the role `JobPolicy`.
    #[serde(rename = "Ranking")]
    JobPolicy,
    /// A move has put it here, and it waits for its scope to be ready.
    Placed,
}

impl Wait {
    /// The id by which commands name it. Ids of all kinds come from one counter.
    pub fn id(&self) -> Option<i64> {
        match *self {
            Self::Job(JobId(id))
            | Self::Answer { id: TimerId(id), .. }
            | Self::Backoff { id: TimerId(id), .. }
            | Self::Timer { id: TimerId(id), .. }
            | Self::Subscription { id: SubscriptionId(id), .. }
            | Self::Task(TaskId(id))
            | Self::Call(CallId(id))
            | Self::Incident { id: IncidentId(id), .. } => Some(id),
            _ => None,
        }
    }

    /// Whether something other than the instance's own tokens can end it.
    pub fn is_outward(&self) -> bool {
        self.id().is_some() || matches!(self, Self::Condition | Self::Proceed)
    }

    pub fn is_subscription(&self) -> bool {
        matches!(self, Self::Subscription { .. })
    }

    /// Whether only a person or a message can end it. An instance with such a wait is "at rest".
    pub fn rests(&self) -> bool {
        matches!(
            self,
            Self::Task(_) | Self::Incident { .. } | Self::Proceed | Self::Subscription { rests: true, .. }
        )
    }
}

/// What a repeating timer needs to find its next due time.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Cycle {
    pub text: String,
    pub anchor: Micros,
    pub end: Option<Micros>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct JobState {
    pub id: JobId,
    #[serde(rename = "type")]
    pub job_type: Arc<str>,
    pub attempt: u32,
    pub ready: Micros,
    #[serde(default, skip_serializing_if = "is_default")]
    pub answer: Answer,
    /// Since it was opened, or its incident was retried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failures: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: i32,
    /// The text of a computed retry cycle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retries: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extras: Option<InlineOrPart<JobExtras>>,
    /// The end of the pause that an external worker asked for with its last failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub locked_until: Option<Micros>,
    /// Why the last attempt failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<Failure>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Checkpoint>,
}

/// Where a job's outcome goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Answer {
    /// Its result is the value of a script or an action.
    #[default]
    Value,
    /// Its result is that of a bean call within an expression.
    Bean,
    /// Its variables are for a connector's output mappings alone.
    Connector,
}

/// What a handler is given besides the variables in scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct JobExtras {
    pub fields: Variables,
    pub arguments: Vec<Json>,
    pub script: Option<Arc<str>>,
    /// Who set the script off.
    pub user: Option<String>,
}

/// A user task, from its creation to its last listener.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TaskState {
    pub id: i64,
    pub created: Micros,
    pub priority: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidate_users: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidate_groups: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form_fields: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due: Option<Micros>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<Micros>,
}

impl TaskState {
    pub fn shown(self, element_id: Arc<str>) -> Task {
        Task {
            id: TaskId(self.id),
            element_id,
            name: self.name,
            description: self.description,
            assignee: self.assignee,
            owner: self.owner,
            delegation: self.delegation,
            candidate_users: self.candidate_users,
            candidate_groups: self.candidate_groups,
            form_key: self.form_key,
            form_fields: self.form_fields,
            priority: self.priority,
            due_at: self.due.map(Into::into),
            follow_up_at: self.follow_up.map(Into::into),
            created_at: self.created.into(),
        }
    }
}
