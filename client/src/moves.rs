//! Moving an instance: on to its next step, back, or to any element.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::instances::Instance;
use crate::{Call, InstanceId, TaskId, Variables};

/// Says which place is meant if an instance waits at several.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    pub element_id: Option<String>,
    pub task_id: Option<TaskId>,
}

/// The options of a rollback or a withdrawal.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    /// Run the compensation handlers of what is undone.
    pub compensate: bool,
    pub dry_run: bool,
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

pub fn next(id: &InstanceId, at: &Place, variables: &Variables) -> Call<Instance> {
    Call::post(&["instances", &id.0, "next"]).fields(at).fields(json!({ "variables": variables }))
}

pub fn rollback(id: &InstanceId, from: &Place, steps: u32, undo: &Undo) -> Call<Instance> {
    Call::post(&["instances", &id.0, "rollback"]).fields(from).fields(undo).fields(json!({ "steps": steps }))
}

/// `element` names the completed task, if it is not the user's latest.
pub fn withdraw(id: &InstanceId, element: Option<&str>, undo: &Undo) -> Call<Instance> {
    Call::post(&["instances", &id.0, "withdraw"]).fields(undo).fields(json!({ "elementId": element }))
}

pub fn jump(id: &InstanceId, from: &Place, to: &str, variables: &Variables, dry_run: bool) -> Call<Instance> {
    let route = json!({ "from": from.element_id, "taskId": from.task_id, "to": to, "dryRun": dry_run });
    Call::post(&["instances", &id.0, "jump"]).fields(route).fields(json!({ "variables": variables }))
}

pub fn targets(id: &InstanceId, from: &Place) -> Call<Targets> {
    Call::get(&["instances", &id.0, "targets"])
        .query([("from", &from.element_id)])
        .query([("taskId", &from.task_id)])
}
