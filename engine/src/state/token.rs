//! A token: one place at which an instance is, with all that it needs to go on from there.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bpmn_defs::expr::Replay;
use bpmn_defs::model::FlowIndex;
use bpmn_defs::{ElementIndex, Json, Variables};
use serde::{Deserialize, Serialize};

use super::{
    InlineOrPart, JobState, Lineage, Locals, Micros, Moment, Stack, TaskState, TokenId, Versions, Wait,
    is_default,
};
use crate::types::{Execution, Move, TaskId, VisitId};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Token {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<TokenId>,
    /// `None` for the process itself.
    #[serde(rename = "node", skip_serializing_if = "Option::is_none")]
    pub element: Option<ElementIndex>,
    #[serde(skip_serializing_if = "is_default")]
    pub role: Role,
    pub stage: Stage,
    /// How many of the stage's listeners or mappings are done.
    #[serde(skip_serializing_if = "is_default")]
    pub cursor: usize,
    /// The flow by which it comes to `element`, or by which it will leave an event-based gateway.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<FlowIndex>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visit: Option<OpenVisit>,
    /// The visits that it came from, for the trail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<VisitId>,
    /// Without one, the token is on the agenda.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
    #[serde(skip_serializing_if = "Locals::is_empty")]
    pub locals: Locals,
    /// The old values of local variables that were overwritten while code was unfinished.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, Versions>,
    /// With [`Flag::Exclusive`], the moment that its code sees. Otherwise the latest moment that it has seen.
    #[serde(skip_serializing_if = "is_default")]
    pub moment: Moment,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memo: Option<InlineOrPart<Memo>>,
    /// Kept from the job's first attempt until one succeeds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Box<JobState>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<InlineOrPart<TaskState>>,
    /// Who gets the task that it is about to create, whatever the model says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignee: Option<String>,
    /// The last variables of the instance that it called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned: Option<InlineOrPart<Variables>>,
    /// That instance's properties.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub called: Execution,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Box<Repeat>>,
    /// In a scope, what can be compensated, the latest on top. In a throw event, what is left to do.
    #[serde(skip_serializing_if = "Stack::is_empty")]
    pub undo: Stack<Undo>,
    /// The lineage that each of its iterations or compensations starts with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Lineage>,
    #[serde(skip_serializing_if = "is_default")]
    pub flags: Flags,
}

impl Token {
    pub fn new(parent: TokenId, element: ElementIndex, role: Role, stage: Stage) -> Self {
        Self { parent: Some(parent), element: Some(element), role, stage, ..Self::default() }
    }

    /// The id of its job, timer or incident.
    pub fn work_id(&self) -> Option<i64> {
        let wait =
            self.wait.as_ref().filter(|wait| matches!(wait, Wait::Timer { .. } | Wait::Incident { .. }));
        self.job.as_ref().map(|job| job.id.0).or_else(|| wait?.id())
    }

    /// It was terminated, and only runs its last listeners.
    pub fn is_terminating(&self) -> bool {
        matches!(self.stage, Stage::TaskDelete | Stage::Terminate)
    }

    /// It serves its parent, and doesn't keep it from completing.
    pub fn is_auxiliary(&self) -> bool {
        matches!(self.role, Role::Armed | Role::JobPolicy)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// Follows sequence flows.
    #[default]
    #[serde(rename = "Walker")]
    Flow,
    /// Stands for a whole looping activity. It has the boundary events, and its children are the iterations.
    Loop,
    Iteration,
    /// Waits for a boundary event, an event subprocess's start or an event after a gateway.
    Armed,
    /// Stands for a completed activity while that is compensated.
    Undoing,
    /// Computes the priority and the retry cycle of its parent's job.
    #[serde(rename = "Ranking")]
    JobPolicy,
    /// Runs the listeners for a change of its parent's task, which stays open meanwhile.
    #[serde(rename = "Announcing")]
    TaskChange,
}

/// What a token does next. `run::lifecycle` has the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    Take,
    Arrive,
    /// A boundary event or an event subprocess has fired. The token waits for those that it has interrupted.
    #[serde(rename = "Emerge")]
    EnterByEvent,
    Begin,
    Inputs,
    #[default]
    DataObjects,
    StartListeners,
    Arm,
    /// The inputs again, when an incident is retried.
    Remap,
    Execute,
    Listen,
    Watch,
    Inside,
    Iterate,
    TaskCreate,
    TaskAssignment,
    TaskOpen,
    TaskUpdate,
    TaskReassignment,
    TaskComplete,
    Returned,
    Compensate,
    #[serde(rename = "Rank")]
    ComputeJobPolicy,
    Disarm,
    EndListeners,
    Outputs,
    Leave,
    /// An iteration has ended, and evaluates the loop's completion condition.
    #[serde(rename = "Tally")]
    CheckCompletion,
    TaskDelete,
    /// Runs the end listeners of a token that was terminated.
    #[serde(rename = "Farewell")]
    Terminate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flag {
    /// The event-based gateway before this catch event has waited for it.
    Triggered = 1,
    /// An interrupting event subprocess has taken this scope over.
    Interrupted = 2,
    /// A token in this scope waits at an inclusive join.
    Merging = 4,
    /// The condition held when it was last evaluated.
    Held = 8,
    /// Variables changed while a job evaluated the condition.
    Stale = 16,
    /// An incident of this visit was retried.
    Retried = 32,
    /// The element has done its work, so its visit counts as completed even if it is terminated.
    Done = 64,
    /// The event that put the token here has terminated others.
    Interrupting = 128,
    /// The activity's skip expression did not hold.
    Unskipped = 256,
    /// The activity is on its scope's list of what can be compensated.
    Recorded = 512,
    /// Somebody has claimed or delegated the task.
    TakenUp = 1024,
    /// The change whose listeners it runs gave the task another assignee.
    Reassigned = 2048,
    /// Its event has occurred, and waits for the instance to resume.
    Reserved = 4096,
    /// A rollback has given the subprocess its variables back.
    Restored = 8192,
    /// Its code has the instance's lock, waits for it, or has failed under it.
    Exclusive = 16384,
    /// That code has failed, or follows from some that has.
    CodeFailed = 32768,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Flags(u32);

impl Flags {
    pub fn has(self, flag: Flag) -> bool {
        self.0 & flag as u32 != 0
    }

    /// Returns whether it was set before.
    pub fn set(&mut self, flag: Flag, on: bool) -> bool {
        let before = self.has(flag);
        self.0 = if on { self.0 | flag as u32 } else { self.0 & !(flag as u32) };
        before
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenVisit {
    pub id: VisitId,
    pub at: Micros,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Once it has opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<Box<Move>>,
}

/// How far an evaluation had come when it needed a job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memo {
    /// The results of the expressions, scripts and jobs that are done.
    pub values: Vec<Json>,
    /// What the unfinished expression has seen so far.
    pub replay: Replay,
    /// A job has run for it, so it must not start over.
    pub answered: bool,
}

/// The progress of a multi-instance activity or a standard loop.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Repeat {
    pub total: u32,
    pub started: u32,
    pub completed: u32,
    /// How many of the started iterations were removed, and no longer count towards the total.
    #[serde(skip_serializing_if = "is_default")]
    pub removed: u32,
    /// Iterations that have a token.
    pub open: u32,
    /// The completion condition has held.
    pub satisfied: bool,
    /// The rest of the collection, the next item on top.
    #[serde(skip_serializing_if = "Stack::is_empty")]
    pub items: Stack<Json>,
    /// Where the iterations are stored, if not with the loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<Range<i64>>,
}

/// A completed activity that can be compensated.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Undo {
    #[serde(rename = "node")]
    pub element: ElementIndex,
    /// The visit by which a rollback finds this record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub visit: Option<VisitId>,
    /// The variables that a subprocess or an iteration ended with.
    #[serde(default, skip_serializing_if = "Locals::is_empty")]
    pub locals: Locals,
    #[serde(default, skip_serializing_if = "Stack::is_empty")]
    pub inner: Stack<Undo>,
}
