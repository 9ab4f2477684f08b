//! What an expression can see and change.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Json, Variables};

/// The execution, and perhaps the user task, at which an expression is evaluated.
pub trait Environment {
    /// The variable's value, or `None` if it was never set.
    fn variable(&self, scope: Scope, name: &str) -> Result<Option<Json>, NotLoaded>;

    fn variables(&self, scope: Scope) -> Result<Variables, NotLoaded>;

    /// `None` reads as null. [`Property::TaskId`] is `None` exactly where there is no task.
    fn property(&self, property: Property) -> Option<Json>;

    fn now(&self) -> Timestamp;

    /// Called once for each change, in order, and never by an evaluation that fails.
    fn apply(&mut self, change: Change);

    /// Called after each evaluation with how much it did, as a number of bytes looked through.
    fn note_work(&mut self, _bytes: usize) {}
}

/// The value exists but is not in memory. Evaluation stops and changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotLoaded;

/// Which variables a read or a write means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The nearest scope that has the variable. A new one goes to the process.
    Visible,
    /// The current element's own scope.
    Local,
}

/// A fact about the execution or its task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Property {
    ExecutionId,
    ProcessInstanceId,
    ProcessDefinitionId,
    ProcessDefinitionKey,
    BusinessKey,
    TenantId,
    ActivityId,
    ActivityName,
    /// The sequence flow that is being taken.
    TransitionId,
    /// The event that a listener is told of: `start`, `end`, `take`, `create`, `complete`...
    EventName,
    /// Who sent the command that is being applied.
    AuthenticatedUser,
    TaskId,
    TaskName,
    TaskDescription,
    TaskAssignee,
    TaskOwner,
    TaskPriority,
    TaskDueDate,
    TaskFollowUpDate,
    TaskCreateTime,
    TaskFormKey,
}

/// A side effect of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    SetVariable { scope: Scope, name: String, value: Json },
    RemoveVariable { scope: Scope, name: String },
    SetBusinessKey(Option<String>),
    Task(TaskChange),
}

/// A change to the current user task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskChange {
    Assignee(Option<String>),
    Owner(Option<String>),
    Name(Option<String>),
    Description(Option<String>),
    Priority(i32),
    DueDate(Option<Timestamp>),
    FollowUpDate(Option<Timestamp>),
    AddCandidateUser(String),
    AddCandidateGroup(String),
    RemoveCandidateUser(String),
    RemoveCandidateGroup(String),
}
