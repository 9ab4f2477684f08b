//! User tasks.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::instances::Instance;
use crate::moves::Place;
use crate::{Call, InstanceId, Page, Search, TaskId, Time, Variables};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    pub key: String,
    pub element_id: String,
    pub name: Option<String>,
    pub assignee: Option<String>,
    pub owner: Option<String>,
    /// `pending` or `resolved`, if it was delegated.
    pub delegation: Option<String>,
    pub candidate_groups: Vec<String>,
    pub due_at: Option<Time>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    /// The groups of the search's `user`, separated by commas.
    pub groups: Option<String>,
    pub due_before: Option<String>,
    pub assignee: Option<String>,
    pub candidate_user: Option<String>,
    pub candidate_group: Option<String>,
}

/// The range of times applies to a task's creation.
pub fn search(search: &Search, filter: &Filter) -> Call<Page<Task>> {
    Call::search("tasks", search, ["createdAfter", "createdBefore"]).query(filter)
}

pub fn complete(id: &TaskId, variables: &Variables) -> Call<Instance> {
    Call::post(&["tasks", &id.0, "complete"]).fields(json!({ "variables": variables }))
}

pub fn claim(id: &TaskId) -> Call<Task> {
    Call::post(&["tasks", &id.0, "claim"]).fields(json!({}))
}

pub fn unclaim(id: &TaskId) -> Call<Task> {
    Call::post(&["tasks", &id.0, "unclaim"]).fields(json!({}))
}

pub fn comment(id: &TaskId, user: Option<&str>, text: &str) -> Call<Task> {
    Call::post(&["tasks", &id.0, "comment"]).fields(json!({ "user": user, "comment": text }))
}

pub fn assign(id: &TaskId, assignee: &str) -> Call<Task> {
    Call::post(&["tasks", &id.0, "assign"]).fields(json!({ "assignee": assignee }))
}

pub fn delegate(id: &TaskId, assignee: &str) -> Call<Task> {
    Call::post(&["tasks", &id.0, "delegate"]).fields(json!({ "assignee": assignee }))
}

pub fn resolve(id: &TaskId, variables: &Variables) -> Call<Task> {
    Call::post(&["tasks", &id.0, "resolve"]).fields(json!({ "variables": variables }))
}

/// A signer is an item of a multi-instance task's collection.
pub fn add_signer(id: &InstanceId, at: &Place, signer: &Value) -> Call<Instance> {
    Call::post(&["instances", &id.0, "add-signer"]).fields(at).fields(json!({ "signer": signer }))
}

pub fn remove_signer(id: &InstanceId, at: &Place, signer: &Value) -> Call<Instance> {
    Call::post(&["instances", &id.0, "remove-signer"]).fields(at).fields(json!({ "signer": signer }))
}
