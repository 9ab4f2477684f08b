//! The job as URL and `exec:` handlers are given it.

use serde::Serialize;
use weir_engine::{Json, Variables};

use crate::handler_api::Job;

/// All but the variables.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Question<'a> {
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
    task: Option<ShownTask<'a>>,
}

/// What a task listener is told of its task.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShownTask<'a> {
    id: String,
    name: Option<&'a str>,
    assignee: Option<&'a str>,
    candidate_users: &'a [String],
    candidate_groups: &'a [String],
}

pub(super) fn question(job: &Job) -> Result<Vec<u8>, String> {
    let question = Question {
        id: &job.id,
        r#type: &job.job_type,
        attempt: job.attempt,
        tenant: &job.input.tenant,
        instance_id: &job.instance_id,
        element_id: &job.input.element_id,
        business_key: job.input.business_key.as_deref(),
        arguments: &job.input.arguments,
        event: job.input.event,
        task: job.input.task.as_ref().map(|task| ShownTask {
            id: format!("{}-{}", job.instance_id, task.id),
            name: task.name.as_deref(),
            assignee: task.assignee.as_deref(),
            candidate_users: &task.candidate_users,
            candidate_groups: &task.candidate_groups,
        }),
    };
    with_variables(&question, &job.input.variables)
        .map_err(|error| format!("the job can't be written as JSON: {error}"))
}

/// Values are JSON text already. Serde would parse each again, which costs far more than sending it.
fn with_variables(question: &Question, variables: &Variables) -> serde_json::Result<Vec<u8>> {
    let size: usize = variables.iter().map(|(name, value)| name.len() + value.as_str().len() + 4).sum();
    let mut json = serde_json::to_vec(question)?;
    json.pop();
    json.reserve(size + 16);
    json.extend(br#","variables":{"#);
    for (place, (name, value)) in variables.iter().enumerate() {
        json.extend((place > 0).then_some(b','));
        serde_json::to_writer(&mut json, name)?;
        json.push(b':');
        json.extend(value.as_str().as_bytes());
    }
    json.extend(b"}}");
    Ok(json)
}
