//! Who sends a command, and which task or element they mean.

use std::sync::Arc;

use bpmn_defs::assignment::VariablesRead;
use serde::{Deserialize, Serialize};

use super::{InstanceId, Rejection, TaskId};

/// Who sends a command, and why.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Actor {
    pub user: Option<String>,
    pub comment: Option<String>,
    /// Set for a task user, who may act only on their own tasks. It lists their groups.
    pub limited_to: Option<Vec<String>>,
    /// The variables by which tasks are assigned, also in the instance's callers and callees. A task user
    /// can't overwrite them without a form field. `None` stands for all variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assigning: Option<VariablesRead>,
}

/// Picks one of the places at which an instance waits. It may be empty if there is only one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pick {
    pub element_id: Option<String>,
    pub task: Option<TaskId>,
}

impl Pick {
    pub(crate) fn not_open(&self) -> Rejection {
        Rejection::NotOpen(match (self.task, &self.element_id) {
            (Some(_), _) => "that task is not open".to_owned(),
            (None, Some(name)) => format!("no task is open at `{name}`"),
            (None, None) => "no user task or receive task is open".to_owned(),
        })
    }
}

/// One of the places that an ambiguous command could mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub instance: InstanceId,
    pub element_id: Arc<str>,
    pub task: Option<TaskId>,
    pub assignee: Option<String>,
}

/// What can be done with a task that stays open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TaskAction {
    Claim,
    Unclaim,
    Assign(String),
    /// The assignee becomes the owner, and gets the task back when it is resolved.
    Delegate(String),
    Resolve,
    /// The engine only checks the permission. Its caller stores the text.
    Comment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delegation {
    Pending,
    Resolved,
}

/// Who cancelled or withdrew a visit, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    pub kind: MoveKind,
    pub user: Option<String>,
    pub comment: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MoveKind {
    Rollback,
    Withdraw,
    Jump,
    RemoveSigner,
    Finish,
}
