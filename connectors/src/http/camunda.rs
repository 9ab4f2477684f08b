//! Camunda 7's `http-connector`.

use serde_json::json;
use weir_engine::JobOutcome;
use weir_worker::Job;

use super::request::{Request, timeout};
use super::statuses::Statuses;
use super::variables;
use crate::inputs::Inputs;
use crate::services::{Outcome, Services};

pub async fn call(services: &Services, job: &Job) -> Outcome {
    let inputs = Inputs(job);
    let (options, errors) = (inputs.texts("request-config")?, Statuses::of(inputs, "errorStatuses")?);
    let is_set = |name: &str, to: &str| options.get(name).is_some_and(|value| value.eq_ignore_ascii_case(to));
    let mut request =
        Request::new(services, inputs, ["url", "method"], inputs.text("payload").map(Vec::from))?;
    request.add_headers(inputs.texts("headers")?)?;
    request.follows_redirects = !is_set("redirects-enabled", "false");

    let reply =
        services.send(request, timeout(inputs, options.get("socket-timeout").map(String::as_str))?).await?;
    let variables = variables([
        ("statusCode", json!(reply.status())),
        ("headers", json!(reply.capitalised_headers())),
        ("response", json!(reply.text)),
    ]);
    if errors.has(reply.status()) {
        return Ok(reply.bpmn_error(variables));
    } else if reply.status() >= 400 && is_set("throw-http-error", "true") {
        return Err(reply.failed_attempt());
    }
    reply.wait_if_busy(job)?;
    Ok(JobOutcome::Completed { variables, result: None })
}
