//! What can be asked of an instance. Commands between instances wait in the database, so their
//! serialised form is part of the storage format.

use std::sync::Arc;
use std::time::Duration;

use bpmn_defs::{Json, NodeIndex, Variables};
use serde::{Deserialize, Serialize};

use crate::{CallId, IncidentId, InstanceId, JobId, SubscriptionId, TaskId, TimerId};

/// How a new instance begins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Start {
    /// The start event that fired. Without one, the process's plain start event, or its only one.
    pub at: Option<NodeIndex>,
    pub business_key: Option<String>,
    pub variables: Variables,
    /// Who asked: the value of the model's `initiator` variable.
    pub user: Option<String>,
    /// Added to the priority of each of the instance's jobs.
    pub priority: i32,
    pub caller: Option<Caller>,
}

/// The call activity that an instance answers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub instance: InstanceId,
    pub call: CallId,
    /// How many callers stand above the called instance.
    pub depth: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    FinishJob {
        job: JobId,
        attempt: u32,
        outcome: JobOutcome,
        run: JobRun,
    },
    FireTimer {
        timer: TimerId,
    },
    CompleteTask {
        task: TaskId,
        variables: Variables,
        user: Option<String>,
    },
    RetryIncident {
        incident: IncidentId,
    },
    SetVariables {
        variables: Variables,
    },
    /// Delivers a message or a signal.
    Trigger {
        subscription: SubscriptionId,
        variables: Variables,
    },
    /// News of a called instance.
    Called {
        call: CallId,
        event: CallEvent,
    },
    /// Ends the instance as cancelled, with everything that it waits for.
    Cancel,
}

/// How one attempt at a job ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum JobOutcome {
    /// `result` is the value of a bean call or a script.
    Completed {
        variables: Variables,
        result: Option<Json>,
    },
    BpmnError {
        code: String,
        message: Option<String>,
        variables: Variables,
    },
    /// Without `retry`, the failure becomes an incident whatever retries are left.
    Failed {
        message: String,
        retry: bool,
    },
}

/// Where and for how long an attempt ran. The rest of its time was queue wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRun {
    pub node: Arc<str>,
    pub handler_time: Duration,
}

/// What a call activity hears of the instance that it called.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CallEvent {
    Completed {
        variables: Variables,
    },
    /// The called instance was cancelled by somebody other than its caller.
    Cancelled,
    /// There is no such definition, or it refused the start.
    NotStarted {
        reason: String,
    },
}

/// Whether a command was accepted.
pub type Verdict = Result<(), Rejection>;

/// Why a command changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the instance has already ended")]
    Ended,
    /// The job, timer, task, incident, subscription or call is not open.
    #[error("{0}")]
    NotOpen(String),
    /// The command's content can't be used: a limit, or no start event to begin at.
    #[error("{0}")]
    Invalid(String),
}
