//! User tasks.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::instances::Instance;
use crate::moves::Place;
use crate::{Actor, Call, InstanceId, Page, Search, TaskId, Time, Variables};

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

#[derive(Default, Serialize)]
pub struct Completion {
    pub variables: Variables,
    #[serde(flatten)]
    pub actor: Actor,
}

#[derive(Default, Serialize)]
pub struct Handover {
    pub assignee: String,
    #[serde(flatten)]
    pub actor: Actor,
}

#[derive(Default, Serialize)]
pub struct Signer {
    /// An item of the multi-instance task's collection.
    pub signer: Value,
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub actor: Actor,
}

/// The range of times applies to a task's creation.
pub fn search(search: &Search, filter: &Filter) -> Call<Page<Task>> {
    search.of("tasks", ["createdAfter", "createdBefore"]).query(filter)
}

pub fn complete(id: &TaskId, request: &Completion) -> Call<Instance> {
    Call::post(&["tasks", &id.0, "complete"]).json(request)
}

pub fn claim(id: &TaskId, request: &Actor) -> Call<Task> {
    Call::post(&["tasks", &id.0, "claim"]).json(request)
}

pub fn unclaim(id: &TaskId, request: &Actor) -> Call<Task> {
    Call::post(&["tasks", &id.0, "unclaim"]).json(request)
}

pub fn comment(id: &TaskId, request: &Actor) -> Call<Task> {
    Call::post(&["tasks", &id.0, "comment"]).json(request)
}

pub fn assign(id: &TaskId, request: &Handover) -> Call<Task> {
    Call::post(&["tasks", &id.0, "assign"]).json(request)
}

pub fn delegate(id: &TaskId, request: &Handover) -> Call<Task> {
    Call::post(&["tasks", &id.0, "delegate"]).json(request)
}

pub fn resolve(id: &TaskId, request: &Completion) -> Call<Task> {
    Call::post(&["tasks", &id.0, "resolve"]).json(request)
}

pub fn add_signer(id: &InstanceId, request: &Signer) -> Call<Instance> {
    Call::post(&["instances", &id.0, "add-signer"]).json(request)
}

pub fn remove_signer(id: &InstanceId, request: &Signer) -> Call<Instance> {
    Call::post(&["instances", &id.0, "remove-signer"]).json(request)
}
