//! The JSON that URL and `exec:` handlers get for a job. `answer.rs` reads what they send back.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;
use weir_engine::{Json, Variables};

use crate::handler_api::Job;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    id: &'a str,
    r#type: &'a str,
    attempt: u32,
    tenant: &'a str,
    instance_id: &'a str,
    element_id: &'a str,
    business_key: Option<&'a str>,
    arguments: &'a [Json],
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<Task<'a>>,
    #[serde(serialize_with = "verbatim")]
    variables: &'a Variables,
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
        tenant: &job.input.tenant,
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
        variables: &job.input.variables,
    };
    let size: usize =
        job.input.variables.iter().map(|(name, value)| name.len() + value.as_str().len() + 4).sum();
    let mut serializer = serde_json::Serializer::with_formatter(Vec::with_capacity(size + 512), BytesAreJson);
    let written = request.serialize(&mut serializer);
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
