//! Deployments, and the versions of processes that they make.

use serde::Deserialize;

use crate::call::Body;
use crate::{Call, DefinitionId, Page, Time};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    pub id: DefinitionId,
    pub key: String,
    pub version: i64,
    pub name: Option<String>,
    pub deployed_at: Time,
}

#[derive(Debug, Deserialize)]
pub struct Deployment {
    pub definitions: Vec<Definition>,
    pub warnings: Vec<Finding>,
}

/// A fault or a warning about a place in a file.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub file: Option<String>,
    pub line: u32,
    pub column: u32,
    pub element_id: Option<String>,
    pub message: String,
    pub remedy: String,
}

/// Takes the name and the content of each file.
pub fn deploy(files: Vec<(String, Vec<u8>)>) -> Call<Deployment> {
    Call::post(&["deployments"]).body(Body::Files(files))
}

/// Deploys one BPMN file that has no name.
pub fn deploy_xml(model: impl Into<Vec<u8>>) -> Call<Deployment> {
    Call::post(&["deployments"]).body(Body::Bytes("application/xml", model.into()))
}

pub fn list(key: Option<&str>) -> Call<Page<Definition>> {
    Call::get(&["definitions"]).query([("key", key)])
}

/// The deployed file, for [`crate::Client::download`].
pub fn xml(id: &DefinitionId) -> Call<()> {
    Call::get(&["definitions", &id.0, "xml"])
}
