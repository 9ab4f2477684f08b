//! The JSON that URLs and programs get for a job. `answer.rs` reads what they send back.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;
use weir_engine::{JobInput, Json, PartId, Variables};

use crate::handler_api::Job;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    id: &'a str,
    r#type: &'a str,
    attempt: u32,
    attempts_left: Option<u32>,
    tenant: &'a str,
    process_key: &'a str,
    process_version: i32,
    instance_id: &'a str,
    element_id: &'a str,
    business_key: Option<&'a str>,
    arguments: &'a [Json],
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<Task<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traceparent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tracestate: Option<&'a str>,
    #[serde(serialize_with = "verbatim")]
    variables: &'a Variables,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    references: BTreeMap<&'a str, String>,
}

/// The value of a variable that a job had by reference.
#[derive(Serialize)]
struct ReadValue<'a> {
    id: &'a str,
    read: &'a str,
    reference: Option<String>,
    value: Option<Verbatim<'a>>,
}

/// What a task listener is told of its task.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Task<'a> {
    id: String,
    name: Option<&'a str>,
    assignee: Option<&'a str>,
    candidate_users: &'a [String],
    candidate_groups: &'a [String],
}

pub(super) fn encode(job: &Job) -> Result<Vec<u8>, String> {
    let request = Request {
        id: &job.id,
        r#type: &job.job_type,
        attempt: job.attempt,
        attempts_left: job.input.attempts_left,
        tenant: &job.input.tenant,
        process_key: &job.input.process_key,
        process_version: job.input.process_version,
        instance_id: &job.instance_id,
        element_id: &job.input.element_id,
        business_key: job.input.business_key.as_deref(),
        arguments: &job.input.arguments,
        event: job.input.event,
        task: job.input.task.as_ref().map(|task| Task {
            id: format!("{}-{}", job.instance_id, task.id),
            name: task.name.as_deref(),
            assignee: task.assignee.as_deref(),
            candidate_users: &task.candidate_users,
            candidate_groups: &task.candidate_groups,
        }),
        traceparent: job.trace.as_ref().map(|trace| &*trace.parent),
        tracestate: job.trace.as_ref().and_then(|trace| trace.state.as_deref()),
        variables: &job.input.variables,
        references: job.input.references().map(|(name, part)| (&**name, reference(&job.id, *part))).collect(),
    };
    to_json(&request, &job.input.variables)
}

pub(super) fn encode_value(id: &str, name: &str, input: &JobInput) -> Result<Vec<u8>, String> {
    let reference = input.large.get(name).map(|part| reference(id, *part));
    to_json(
        &ReadValue { id, read: name, reference, value: input.variables.get(name).map(Verbatim) },
        &input.variables,
    )
}

/// It stands for one value of one instance, whichever of its jobs has it.
fn reference(job_id: &str, part: PartId) -> String {
    format!("{}/{}", job_id.split_once('-').map_or(job_id, |(instance, _)| instance), part.0)
}

fn to_json(message: &impl Serialize, variables: &Variables) -> Result<Vec<u8>, String> {
    let size: usize = variables.iter().map(|(name, value)| name.len() + value.as_str().len() + 4).sum();
    let mut serializer = serde_json::Serializer::with_formatter(Vec::with_capacity(size + 512), BytesAreJson);
    let written = message.serialize(&mut serializer);
    written.map_err(|error| format!("the job can't be written as JSON: {error}"))?;
    Ok(serializer.into_inner())
}

fn verbatim<S: Serializer>(variables: &Variables, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(variables.iter().map(|(name, value)| (name, Verbatim(value))))
}

/// A stored value, which is JSON text already. Making a `RawValue` of it would parse it again, which costs
/// far more than sending it. So it goes to the serializer as bytes, and [`BytesAreJson`] copies those.
struct Verbatim<'a>(&'a Json);

impl Serialize for Verbatim<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_str().as_bytes())
    }
}

struct BytesAreJson;

impl Formatter for BytesAreJson {
    fn write_byte_array<W: Write + ?Sized>(&mut self, writer: &mut W, json: &[u8]) -> io::Result<()> {
        writer.write_all(json)
    }
}
