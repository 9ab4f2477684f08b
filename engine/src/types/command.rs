//! What can be asked of an instance. Commands between instances wait in the database, so their
//! serialised form is part of the storage format.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bpmn_defs::expr::{Change, Property};
use bpmn_defs::{ElementIndex, Json, Variables};
use serde::{Deserialize, Serialize};

use super::{
    Actor, CallId, IncidentId, InstanceId, JobId, Message, Pick, SubscriptionId, TaskAction, TaskId, TimerId,
};

/// How a new instance begins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Start {
    /// The start event that fired. Without one, the process's plain start event, or its only one.
    pub at: Option<ElementIndex>,
    pub business_key: Option<String>,
    pub variables: Variables,
    /// Who asked: the value of the model's `initiator` variable.
    pub user: Option<String>,
    /// Added to the priority of each of the instance's jobs.
    pub priority: i32,
    pub caller: Option<Caller>,
    #[serde(default)]
    pub trace: Option<TraceContext>,
}

/// The headers `traceparent` and `tracestate` of W3C Trace Context. The engine only passes them on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceContext {
    pub parent: Arc<str>,
    pub state: Option<Arc<str>>,
}

impl TraceContext {
    pub fn trace_id(&self) -> &str {
        self.parent.split('-').nth(1).unwrap_or_default()
    }
}

/// The call activity that started an instance.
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

impl Raised {
    pub(crate) fn error(code: &str, message: &Option<String>) -> Self {
        Self { kind: RaisedKind::Error, code: Some(code.to_owned()), message: message.clone() }
    }
}

/// The ids of a new instance, as its expressions see them.
#[derive(Clone, Copy, Debug)]
pub struct Identity<'a> {
    pub instance: InstanceId,
    pub definition: i64,
    pub tenant: &'a str,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// The outcome of an attempt on a Weir node.
    FinishJob { job: JobId, attempt: u32, outcome: JobOutcome, run: JobRun },
    /// The outcome of an attempt whose handler has said that it would come later.
    AnswerJob { job: JobId, attempt: u32, outcome: JobOutcome },
    /// The report of an external worker.
    ReportJob { job: JobId, report: Box<Report> },
    /// Sets the attempts left of a job, or retries an incident that has no job.
    SetRetries { work: i64, retries: u32 },
    /// Sets a job's priority, the instance's own included.
    SetPriority { job: JobId, priority: i32 },
    /// Fires a timer event, or ends the pause before a job's next attempt.
    FireTimer { timer: TimerId },
    /// Completes a user task by its id.
    CompleteTask {
        task: TaskId,
        variables: Variables,
        #[serde(default)]
        by: Box<Actor>,
    },
    /// Does again what failed, with the present variables.
    RetryIncident { incident: IncidentId },
    /// Sets process variables.
    SetVariables { variables: Variables },
    /// Sets process variables, and then removes some.
    EditVariables { variables: Variables, removed: Vec<String> },
    /// Delivers a signal, or a message that has nothing but variables.
    Trigger { subscription: SubscriptionId, variables: Variables },
    /// Delivers a message.
    Deliver { subscription: SubscriptionId, message: Box<Message> },
    /// Reports what has become of a called instance.
    Called { call: CallId, event: CallEvent },
    /// Completes the open user task or receive task.
    Next { at: Pick, variables: Variables, by: Box<Actor> },
    /// Goes back over this many user tasks.
    Rollback { from: Pick, steps: u32, compensate: bool, by: Box<Actor> },
    /// Goes back to the sender's latest task, unless somebody has acted since.
    Withdraw { element_id: Option<String>, compensate: bool, by: Box<Actor> },
    /// Puts a token at any activity or gateway.
    Jump { from: Pick, to: String, variables: Variables, by: Box<Actor> },
    /// Claims, assigns, delegates or resolves a task, which stays open.
    ActOnTask { task: TaskId, action: TaskAction, variables: Variables, by: Box<Actor> },
    /// Adds an iteration to a running multi-instance activity.
    AddSigner { at: Pick, signer: Json, by: Box<Actor> },
    /// Removes an iteration that has not been completed.
    RemoveSigner { at: Pick, signer: Json, by: Box<Actor> },
    /// Suspends the instance and those that it has called.
    Suspend,
    /// Ends a suspension, and applies the commands that were deferred.
    Resume,
    /// Ends the instance as cancelled at once, with everything that it waits for. Listeners that
    /// need a job, or that fail, are passed over.
    Cancel,
    /// A `Cancel` whose sender is shown in history.
    Finish { by: Box<Actor> },
    /// The call activity was interrupted. The instance ends as cancelled once its listeners have run.
    Interrupt,
}

impl Command {
    /// Who sent it, if it is a person's.
    pub fn actor(&self) -> Option<&Actor> {
        match self {
            Self::CompleteTask { by, .. }
            | Self::Next { by, .. }
            | Self::Finish { by }
            | Self::Rollback { by, .. }
            | Self::Withdraw { by, .. }
            | Self::Jump { by, .. }
            | Self::ActOnTask { by, .. }
            | Self::AddSigner { by, .. }
            | Self::RemoveSigner { by, .. } => Some(by),
            _ => None,
        }
    }

    /// The variables that it brings from outside.
    pub fn variables(&self) -> Option<&Variables> {
        match self {
            Self::FinishJob { outcome: JobOutcome::Completed { variables, .. }, .. }
            | Self::AnswerJob { outcome: JobOutcome::Completed { variables, .. }, .. }
            | Self::CompleteTask { variables, .. }
            | Self::SetVariables { variables }
            | Self::EditVariables { variables, .. }
            | Self::Trigger { variables, .. }
            | Self::Next { variables, .. }
            | Self::Jump { variables, .. }
            | Self::ActOnTask { variables, .. } => Some(variables),
            Self::ReportJob { report, .. } => Some(&report.variables),
            Self::Deliver { message, .. } => Some(&message.variables),
            _ => None,
        }
    }

    pub(crate) fn into_message(self) -> Option<Message> {
        if let Self::Deliver { message, .. } = self { Some(*message) } else { None }
    }

    /// The task that it names.
    pub fn task(&self) -> Option<TaskId> {
        match self {
            Self::CompleteTask { task, .. } | Self::ActOnTask { task, .. } => Some(*task),
            Self::Next { at, .. }
            | Self::Rollback { from: at, .. }
            | Self::Jump { from: at, .. }
            | Self::AddSigner { at, .. }
            | Self::RemoveSigner { at, .. } => at.task,
            _ => None,
        }
    }
}

/// How one attempt at a job ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum JobOutcome {
    /// `result` is the value of a bean call or a script.
    Completed { variables: Variables, result: Option<Json> },
    /// A script's value, and what it changed, in order.
    Scripted { changes: Vec<Change>, result: Json },
    /// A script threw a BPMN error. What it had changed counts if something catches that.
    ScriptThrew { changes: Vec<Change>, code: String, message: Option<String> },
    /// The handler threw a BPMN error.
    BpmnError { code: String, message: Option<String>, variables: Variables },
    /// The attempt failed.
    Failed {
        message: String,
        #[serde(deserialize_with = "retry_or_flag")]
        retry: Retry,
    },
    /// The work goes on elsewhere. The job holds no slot until its next attempt, which is given the
    /// checkpoint, and its earlier failures no longer count.
    Pending { pause: Duration, checkpoint: Checkpoint },
    /// The attempt goes on without its node, until a [`Command::AnswerJob`] or the time limit ends it.
    AnswersLater { time_limit: Duration },
}

/// Whether and when a failed job has another attempt. Without one it becomes an incident.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Retry {
    Never,
    /// As the element's retry cycle says.
    ByPolicy,
    /// The same, with at least this pause.
    NotBefore(Duration),
    /// After this pause, however many have failed: the handler counts its attempts itself.
    After(Duration),
}

/// State format 1 has a flag here.
fn retry_or_flag<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Retry, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Flag(bool),
        Retry(Retry),
    }
    Ok(match Stored::deserialize(deserializer)? {
        Stored::Flag(true) => Retry::ByPolicy,
        Stored::Flag(false) => Retry::Never,
        Stored::Retry(retry) => retry,
    })
}

/// What an unfinished job keeps over its attempts, failed ones and incidents included.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub state: Json,
    /// The type of the job that removes what this one has begun. It runs, with `state` as its input
    /// `checkpoint`, if this one is cancelled before it has a result or a BPMN error.
    pub cleanup: Option<Arc<str>>,
}

/// Where and for how long an attempt ran. The rest of its time was queue wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRun {
    pub node: Arc<str>,
    pub handler_time: Duration,
}

/// An external worker's answer to the attempt that is open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub worker: Arc<str>,
    pub variables: Variables,
    /// Seen by the element's listeners and output mappings only.
    pub locals: Variables,
    pub ending: Ending,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ending {
    /// The work is done.
    Completed,
    /// The worker threw a BPMN error.
    BpmnError { code: String, message: Option<String> },
    /// With retries left, the next attempt is offered at once. The caller keeps it locked for `pause`.
    Failed { failure: Failure, pause: Duration },
}

/// Why a job's last attempt failed. External workers count their own retries, and read the count
/// back with the next attempt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub message: Option<String>,
    pub details: Option<String>,
    pub retries: Option<u32>,
}

/// What `execution` is in a call's `out` mappings: the called instance. Formats 1 and 2 leave it empty.
pub type Execution = BTreeMap<Property, Json>;

/// What a call activity is told of the instance that it called.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CallEvent {
    Completed {
        variables: Variables,
        #[serde(default)]
        execution: Execution,
    },
    /// It threw an error or an escalation. `ended` is true if the catcher interrupts, so that it has stopped.
    Raised {
        raised: Raised,
        variables: Variables,
        #[serde(default)]
        execution: Execution,
        ended: bool,
    },
    /// The called instance was cancelled by somebody other than its caller.
    Cancelled,
    /// There is no such definition, or it rejected the start.
    NotStarted { reason: String },
}
