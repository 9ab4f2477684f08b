//! What can be asked of an instance. Commands between instances wait in the database, so their
//! serialised form is part of the storage format.

use std::sync::Arc;
use std::time::Duration;

use bpmn_defs::expr::Change;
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub instance: InstanceId,
    pub call: CallId,
    /// How many callers stand above the called instance.
    pub depth: u32,
    /// What the callers catch, innermost first. Any other error is an incident where it is thrown.
    pub catchers: Vec<Catcher>,
    /// The variables that the call's output mappings read, or `None` for all.
    pub returns: Option<Vec<String>>,
}

/// An error or escalation event around a call activity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Catcher {
    pub kind: RaisedKind,
    /// `None` catches all.
    pub code: Option<Arc<str>>,
    pub interrupting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RaisedKind {
    Error,
    Escalation,
}

/// An error or an escalation on its way to the event that catches it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Raised {
    pub kind: RaisedKind,
    pub code: Option<String>,
    pub message: Option<String>,
}

/// What a new instance is called, as its expressions see it.
#[derive(Clone, Copy, Debug)]
pub struct Identity<'a> {
    pub instance: InstanceId,
    pub definition: i64,
    pub tenant: &'a str,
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
    /// Moves on the oldest token that waits at this receive task, with or without a message.
    Proceed {
        element_id: String,
        variables: Variables,
    },
    /// Ends the instance as cancelled at once, with everything that it waits for. Listeners that
    /// need a job, or that fail, are passed over.
    Cancel,
    /// The call activity was interrupted. The instance ends as cancelled once its listeners have run.
    Interrupt,
}

/// How one attempt at a job ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum JobOutcome {
    /// `result` is the value of a bean call or a script.
    Completed {
        variables: Variables,
        result: Option<Json>,
    },
    /// A script's value, and what it changed, in order.
    Scripted {
        changes: Vec<Change>,
        result: Json,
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
    /// `ended` if the called instance has stopped, because the catcher interrupts.
    Raised {
        raised: Raised,
        variables: Variables,
        ended: bool,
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
