//! `weir.http`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use serde_json::json;
use weir_engine::{JobOutcome, Json};
use weir_worker::Job;

use super::request::{Request, timeout};
use super::statuses::Statuses;
use super::{Reply, variables};
use crate::inputs::Inputs;
use crate::services::{Outcome, Services};

pub async fn call(services: &Services, job: &Job) -> Outcome {
    let inputs = Inputs(job);
    let (accepted, errors) = (Statuses::of(inputs, "okStatuses")?, Statuses::of(inputs, "errorStatuses")?);
    let mut request = Request::new(services, inputs, ["url", "method"], inputs.text("body").map(Vec::from))?;
    if let Some(body) = inputs.json("body") {
        let is_text = body.as_str().starts_with('"');
        let media = if is_text { "text/plain; charset=utf-8" } else { "application/json" };
        request.headers.insert(CONTENT_TYPE, HeaderValue::from_static(media));
    }
    request.add_headers(inputs.texts("headers")?)?;
    for (name, value) in inputs.texts("query")? {
        request.url.query_pairs_mut().append_pair(&name, &value);
    }

    let reply = services.send(request, timeout(inputs, None)?).await?;
    let response = response(&reply);
    let mut variables =
        variables([("statusCode", json!(reply.status())), ("responseHeaders", json!(reply.headers))]);
    variables.insert("response".into(), response.clone());
    if reply.is_binary {
        variables.insert("responseBase64".into(), json!(BASE64_STANDARD.encode(&reply.answer.body)).into());
    }
    if errors.has(reply.status()) && !accepted.has(reply.status()) {
        Ok(reply.bpmn_error(variables))
    } else if reply.answer.status.is_success() || accepted.has(reply.status()) {
        Ok(JobOutcome::Completed { variables, result: Some(response) })
    } else {
        Err(reply.answer.failure(weir_worker::outbound::excerpt(reply.text.as_bytes())))
    }
}

/// JSON if the answer says that it is, and otherwise text, or null.
fn response(reply: &Reply) -> Json {
    if reply.is_binary {
        return Json::null();
    }
    let media =
        reply.answer.header(CONTENT_TYPE).and_then(|media| media.split(';').next()).unwrap_or_default();
    let is_json = media.trim().to_ascii_lowercase().ends_with("json");
    let parsed = is_json.then(|| serde_json::from_str(&reply.text).ok()).flatten();
    parsed.unwrap_or_else(|| json!(reply.text).into())
}
