//! What serves jobs: the documented examples, limits and cancelling, and the built-ins that call services.

mod examples;
mod http;
mod http_dialects;
mod mail;
mod openstack;
mod outages;
mod pending;
mod remote;
pub mod running;
mod site;
mod streams;
mod traces;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;
use weir_tests::{Api, models};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}

/// The file, which must be kept, and the worker's flag for it.
pub fn credentials(toml: &str) -> (NamedTempFile, String) {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(toml.as_bytes()).unwrap();
    let flag = format!("--credentials={}", file.path().display());
    (file, flag)
}

/// Starts an instance of one task, around which any BPMN error sets the variables `error` and `why`.
async fn start(api: &Api, task: &str, variables: Value) -> String {
    let key = format!("p{}", rand::random::<u32>());
    let catch = r#"<boundaryEvent id="caught" attachedToRef="task">
        <errorEventDefinition camunda:errorCodeVariable="error" camunda:errorMessageVariable="why"/></boundaryEvent>"#;
    api.deploy(&models::chain(&key, &[task]).replace("</process>", &format!("{catch}</process>"))).await;
    api.start_instance(&key, variables).await
}

async fn run(api: &Api, job_type: &str, inputs: &[(&str, &str)], variables: Value) -> Value {
    api.settled(&start(api, &models::service_task("task", job_type, inputs), variables).await).await
}

#[track_caller]
fn assert_incident(instance: &Value, expected: &str) {
    let message = instance["incidents"][0]["message"].as_str().unwrap_or_default();
    assert!(message.contains(expected), "expected an incident with {expected:?}: {instance:#}");
}
