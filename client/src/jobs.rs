//! Jobs, and the incidents that stop them.

use serde::{Deserialize, Serialize};

use crate::instances::Instance;
use crate::{Call, IncidentId, InstanceId, JobId, Page, Search, Time, Variables};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: JobId,
    pub r#type: String,
    pub state: String,
    pub worker: Option<String>,
    pub attempt: u32,
    pub attempts_left: Option<u32>,
    pub ready_at: Time,
    pub error: Option<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    pub instance_id: Option<InstanceId>,
    pub r#type: Option<String>,
    pub state: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Incident {
    pub id: IncidentId,
    pub key: String,
    pub element_id: String,
    pub message: String,
    pub created_at: Time,
}

/// The late answer to an attempt that is pending.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub attempt: u32,
    pub variables: Variables,
    pub bpmn_error: Option<BpmnError>,
    pub failure: Option<Failure>,
}

#[derive(Serialize)]
pub struct BpmnError {
    pub code: String,
}

#[derive(Serialize)]
pub struct Failure {
    pub message: String,
    pub retry: bool,
}

#[derive(Debug, Deserialize)]
pub struct Answered {
    pub id: JobId,
    pub attempt: u32,
}

pub fn answer(id: &JobId, answer: &Answer) -> Call<Answered> {
    Call::post(&["jobs", &id.0, "answer"]).json(answer)
}

pub fn list(filter: &Filter) -> Call<Page<Job>> {
    Call::get(&["jobs"]).query(filter)
}

/// Searches open incidents. The range of times applies to when they were raised.
pub fn incidents(search: &Search) -> Call<Page<Incident>> {
    Call::search("incidents", search, ["createdAfter", "createdBefore"])
}

pub fn retry(id: &IncidentId) -> Call<Instance> {
    Call::post(&["incidents", &id.0, "retry"])
}
