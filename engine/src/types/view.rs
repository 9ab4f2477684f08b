//! What readers and job handlers see of an instance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bpmn_defs::expr::{Expression, Property};
use bpmn_defs::{ElementIndex, Json, Variables};
use jiff::Timestamp;

use super::{Failure, Incident, PartId, Status, Task, TraceContext, VisitId};

#[derive(Clone, Debug, Default)]
pub struct View {
    pub status: Status,
    pub suspended: bool,
    /// As [`crate::Step::at_rest`].
    pub at_rest: bool,
    /// The ids of the elements at which the instance waits.
    pub active: Vec<Arc<str>>,
    /// The variables of the process scope.
    pub variables: Variables,
    pub incidents: Vec<Incident>,
    /// The jobs whose last attempt failed and that will be tried again.
    pub failed_jobs: Vec<Work>,
    pub timing: Timing,
}

/// A job, a timer or an incident. A job whose last attempt has failed is a job with an incident.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub id: i64,
    pub element_id: Arc<str>,
    pub element: Option<ElementIndex>,
    /// As the model's `execution.id`.
    pub execution: String,
    pub visit: Option<VisitId>,
    pub business_key: Option<String>,
    pub is_suspended: bool,
    pub job_type: Option<Arc<str>>,
    pub priority: i32,
    pub created_at: Option<Timestamp>,
    /// When the timer fires, or the pause before the job's next attempt ends.
    pub due_at: Option<Timestamp>,
    /// The time limit, if the attempt waits for its handler's late answer.
    pub pending_until: Option<Timestamp>,
    /// The number of the attempt that is ready, running or waited for. It is 0 if there is no job.
    pub attempt: u32,
    /// Includes that attempt. `None` if the attempts never run out.
    pub attempts_left: Option<u32>,
    /// An attempt has failed, or somebody has set the number of attempts, since the job was opened
    /// or its incident was retried.
    pub has_counted_attempts: bool,
    pub failure: Option<Failure>,
    pub incident: Option<Incident>,
}

impl Work {
    /// The message of its incident, or else of its last failed attempt.
    pub fn error(&self) -> Option<&str> {
        let raised = self.incident.as_ref().map(|incident| incident.message.as_str());
        raised.or_else(|| self.failure.as_ref()?.message.as_deref())
    }
}

/// An instance's elapsed time, split so that the three sum to it. Where branches overlap, a moment
/// counts as handler time if any handler ran, else as queue wait if any job was ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    pub queue_wait: Duration,
    pub handler: Duration,
    /// For people, events, timers and called instances.
    pub waiting: Duration,
}

/// What a job's handler is given.
#[derive(Clone, Debug, Default)]
pub struct JobInput {
    pub tenant: String,
    pub process_key: String,
    /// The engine doesn't know it, so its caller fills it in.
    pub process_version: i32,
    /// Includes this attempt. `None` if the attempts never run out.
    pub attempts_left: Option<u32>,
    pub element_id: Arc<str>,
    pub business_key: Option<String>,
    /// Every variable in scope, with input mappings and injected fields over them.
    pub variables: Variables,
    /// The large variables in scope, loaded or not, each with its part. A new value always gets a new part.
    pub large: BTreeMap<String, PartId>,
    /// Which of the variables are the element's own inputs or fields, each with its expression if
    /// it has one.
    pub inputs: BTreeMap<String, Option<Expression>>,
    /// What an earlier attempt left with [`crate::JobOutcome::Pending`].
    pub checkpoint: Option<Json>,
    /// For a listener: `start`, `end`, `take`, `create`, `assignment`, `complete` or `delete`.
    pub event: Option<&'static str>,
    /// For the listeners of a user task that exists by then.
    pub task: Option<Task>,
    /// The evaluated arguments of a bean call.
    pub arguments: Vec<Json>,
    /// The JavaScript to run, for jobs of type [`SCRIPT_JOB_TYPE`].
    pub script: Option<Script>,
    /// Of the instance's start.
    pub trace: Option<TraceContext>,
}

impl JobInput {
    /// The large variables that were not loaded.
    pub fn references(&self) -> impl Iterator<Item = (&String, &PartId)> {
        self.large.iter().filter(|(name, _)| !self.variables.contains_key(*name))
    }
}

#[derive(Clone, Debug)]
pub struct Script {
    pub source: Arc<str>,
    /// Of `execution` and `task`. Those that are absent read as null.
    pub properties: BTreeMap<Property, Json>,
    /// Which of the job's variables are in the element's own scope.
    pub locals: BTreeSet<String>,
    /// Variables that exist and were not loaded. If it reads one after all, it must run anew with them.
    pub withheld: BTreeSet<String>,
}

/// The job type under which workers run a model's JavaScript.
pub const SCRIPT_JOB_TYPE: &str = "weir.script";
