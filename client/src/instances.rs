//! Starting, reading and changing instances.
//!
//! Variables are a type parameter, so that a caller can give its own struct or keep them as raw JSON.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Call, IncidentId, InstanceId, JobId, Page, Search, TaskId, Time, Variables};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance<V = Variables> {
    pub id: InstanceId,
    pub key: String,
    pub version: i64,
    pub business_key: Option<String>,
    pub parent_id: Option<InstanceId>,
    pub state: State,
    /// The ids of the elements at which it waits.
    pub active: Vec<String>,
    pub variables: V,
    pub incidents: Vec<OpenIncident>,
    #[serde(default)]
    pub failed_jobs: Vec<FailedJob>,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub timing: Timing,
    /// Only in the answer to a dry run of a move.
    pub dry_run: Option<DryRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Active,
    Suspended,
    Completed,
    Cancelled,
    /// A state of a newer server.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenIncident {
    pub id: IncidentId,
    pub element_id: String,
    pub message: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FailedJob {
    pub id: JobId,
    pub element_id: String,
    pub error: Option<String>,
    pub attempts_left: Option<u32>,
    pub next_attempt_at: Option<Time>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timing {
    pub queue_wait_ms: f64,
    pub handler_ms: f64,
    pub waiting_ms: f64,
}

/// The elements that a move would cancel and open.
#[derive(Debug, Deserialize)]
pub struct DryRun {
    pub cancels: Vec<String>,
    pub opens: Vec<String>,
}

/// One stay of an instance at an element.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Visit {
    /// With `key`, only in a search across instances.
    pub instance_id: Option<InstanceId>,
    pub key: Option<String>,
    pub element_id: String,
    pub state: State,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub node: Option<String>,
    pub user: Option<String>,
    pub rolled_back: bool,
    /// The rollback, withdrawal or jump that ended it.
    #[serde(rename = "move")]
    pub moved: Option<Move>,
}

#[derive(Debug, Deserialize)]
pub struct Move {
    pub r#type: String,
    pub user: Option<String>,
    pub comment: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub task_id: Option<TaskId>,
    pub user: String,
    pub text: String,
    pub created_at: Time,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Start<V = Variables> {
    pub key: String,
    /// The latest, if `None`.
    pub version: Option<u32>,
    pub business_key: Option<String>,
    pub variables: V,
    pub priority: Option<i32>,
    pub user: Option<String>,
}

impl<V> Start<V> {
    pub fn new(key: &str, variables: V) -> Self {
        Self { key: key.into(), version: None, business_key: None, variables, priority: None, user: None }
    }
}

#[derive(Debug, Deserialize)]
pub struct Started {
    pub id: InstanceId,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub state: Option<String>,
    pub parent_id: Option<InstanceId>,
}

pub fn start<V: Serialize>(start: &Start<V>) -> Call<Instance<V>> {
    Call::post(&["instances"]).json(start)
}

pub fn start_batch<V: Serialize>(starts: impl IntoIterator<Item = Start<V>>) -> Call<Page<Started>> {
    Call::post(&["instances", "batch"]).json(BTreeMap::from([("items", Vec::from_iter(starts))]))
}

pub fn get(id: &InstanceId) -> Call<Instance> {
    Call::get(&["instances", &id.0])
}

/// The range of times applies to an instance's start.
pub fn search(search: &Search, filter: &Filter) -> Call<Page<Instance>> {
    Call::search("instances", search, ["startedAfter", "startedBefore"]).query(filter)
}

pub fn history(id: &InstanceId) -> Call<Page<Visit>> {
    Call::get(&["instances", &id.0, "history"])
}

/// Searches the visits of all instances. The range of times applies to a visit's end.
pub fn search_history(search: &Search, only_user_tasks: bool) -> Call<Page<Visit>> {
    Call::search("history", search, ["endedAfter", "endedBefore"])
        .query([("tasks", only_user_tasks.then_some(true))])
}

pub fn comments(id: &InstanceId) -> Call<Page<Comment>> {
    Call::get(&["instances", &id.0, "comments"])
}

pub fn set_variables(id: &InstanceId, variables: &Variables) -> Call<Instance> {
    Call::new(Method::PATCH, &["instances", &id.0, "variables"]).json(variables)
}

pub fn suspend(id: &InstanceId, comment: Option<&str>) -> Call<Instance> {
    Call::post(&["instances", &id.0, "suspend"]).json(json!({ "comment": comment }))
}

pub fn resume(id: &InstanceId, comment: Option<&str>) -> Call<Instance> {
    Call::post(&["instances", &id.0, "resume"]).json(json!({ "comment": comment }))
}

/// Cancels the instance.
pub fn finish(id: &InstanceId, reason: Option<&str>) -> Call<Instance> {
    Call::post(&["instances", &id.0, "finish"]).json(json!({ "reason": reason }))
}
