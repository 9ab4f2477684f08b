//! Jobs, and the incidents that stop them.

use serde::{Deserialize, Serialize};

use crate::instances::Instance;
use crate::{Call, IncidentId, InstanceId, JobId, Page, Search, Time};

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
