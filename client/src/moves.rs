//! Moving an instance: on to its next step, back, or to any element.

use serde::{Deserialize, Serialize};

use crate::instances::Instance;
use crate::{Actor, Call, InstanceId, TaskId, Variables};

/// Says which place is meant if an instance waits at several.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    pub element_id: Option<String>,
    pub task_id: Option<TaskId>,
}

#[derive(Default, Serialize)]
pub struct Next {
    #[serde(flatten)]
    pub place: Place,
    pub variables: Variables,
    #[serde(flatten)]
    pub actor: Actor,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollback {
    pub steps: u32,
    #[serde(flatten)]
    pub place: Place,
    pub compensate: bool,
    pub dry_run: bool,
    #[serde(flatten)]
    pub actor: Actor,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Withdrawal {
    /// The completed task, if not the user's latest.
    pub element_id: Option<String>,
    pub compensate: bool,
    pub dry_run: bool,
    #[serde(flatten)]
    pub actor: Actor,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Jump {
    pub to: String,
    pub from: Option<String>,
    pub task_id: Option<TaskId>,
    pub variables: Variables,
    pub dry_run: bool,
    #[serde(flatten)]
    pub actor: Actor,
}

/// The elements that a move would cancel and open.
#[derive(Debug, Deserialize)]
pub struct DryRun {
    pub cancels: Vec<String>,
    pub opens: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Targets {
    pub rollback: Vec<RollbackTarget>,
    pub jump: Vec<JumpTarget>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RollbackTarget {
    pub from: String,
    pub task_id: Option<TaskId>,
    pub steps: u32,
    pub opens: Vec<String>,
    pub cancels: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JumpTarget {
    pub from: String,
    pub task_id: Option<TaskId>,
    pub to: String,
    pub cancels: Vec<String>,
}

pub fn next(id: &InstanceId, request: &Next) -> Call<Instance> {
    Call::post(&["instances", &id.0, "next"]).json(request)
}

pub fn rollback(id: &InstanceId, request: &Rollback) -> Call<Instance> {
    Call::post(&["instances", &id.0, "rollback"]).json(request)
}

pub fn withdraw(id: &InstanceId, request: &Withdrawal) -> Call<Instance> {
    Call::post(&["instances", &id.0, "withdraw"]).json(request)
}

pub fn jump(id: &InstanceId, request: &Jump) -> Call<Instance> {
    Call::post(&["instances", &id.0, "jump"]).json(request)
}

pub fn targets(id: &InstanceId, from: &Place) -> Call<Targets> {
    Call::get(&["instances", &id.0, "targets"])
        .query([("from", &from.element_id)])
        .query([("taskId", &from.task_id)])
}
