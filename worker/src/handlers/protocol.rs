//! The JSON that URL and `exec:` handlers take and give.

use serde::{Deserialize, Serialize};
use weir_engine::{JobOutcome, Json, Variables};

use super::Job;
use crate::net::MAX_ANSWER;

/// How much of a handler's own words goes into a failure's message, in characters.
const EXCERPT: usize = 500;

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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct Answer {
    variables: Option<Variables>,
    result: Option<Json>,
    bpmn_error: Option<BpmnError>,
}

#[derive(Deserialize)]
struct BpmnError {
    code: String,
    message: Option<String>,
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

/// An empty answer completes the job with no variables.
pub(super) fn outcome(answer: &[u8]) -> Result<JobOutcome, String> {
    if answer.len() > MAX_ANSWER {
        return Err(format!("the handler's answer is larger than {} MiB", MAX_ANSWER >> 20));
    }
    let answer = answer.strip_prefix(b"\xef\xbb\xbf").unwrap_or(answer).trim_ascii();
    let Answer { variables, result, bpmn_error } = serde_json::from_slice(if answer.is_empty() {
        b"{}"
    } else {
        answer
    })
    .map_err(|error| {
        format!(
            "expected the handler to answer {{\"variables\": ..}} or {{\"bpmnError\": ..}}: {}; found: {}",
            excerpt(error.to_string().as_bytes()),
            excerpt(answer)
        )
    })?;
    let variables = variables.unwrap_or_default();
    Ok(match bpmn_error {
        Some(BpmnError { code, message }) => JobOutcome::BpmnError { code, message, variables },
        None => JobOutcome::Completed { variables, result },
    })
}

pub(crate) fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.trim_ascii()).chars().take(EXCERPT).collect()
}
