//! Flowable's task of `type="http"`.

use encoding_rs::{Encoding, UTF_8};
use serde_json::{Value, json};
use weir_engine::{JobOutcome, Json, Retry, Variables};
use weir_worker::{Failure, Job};

use super::request::{Request, timeout};
use super::statuses::Statuses;
use super::{Reply, capitalised};
use crate::inputs::Inputs;
use crate::services::{Outcome, Services};

/// The fields that `saveRequestVariables` copies.
const REQUEST_FIELDS: [&str; 12] = [
    "requestMethod",
    "requestUrl",
    "requestHeaders",
    "requestBody",
    "requestBodyEncoding",
    "requestTimeout",
    "disallowRedirects",
    "failStatusCodes",
    "handleStatusCodes",
    "ignoreException",
    "saveRequestVariables",
    "saveResponseParameters",
];

/// The variables that the task sets.
struct Saved<'a> {
    inputs: Inputs<'a>,
    prefix: String,
    variables: Variables,
}

pub async fn call(services: &Services, job: &Job) -> Outcome {
    let inputs = Inputs(job);
    let (handled, failing) =
        (Statuses::of(inputs, "handleStatusCodes")?, Statuses::of(inputs, "failStatusCodes")?);
    let request = request(services, inputs)?;
    let least_notable = if request.follows_redirects { 400 } else { 300 };
    let mut saved = Saved::new(inputs);

    let timeout = timeout(inputs, inputs.text("requestTimeout").as_deref())?;
    let checked = services.send(request, timeout).await.and_then(|reply| {
        let is_in = |statuses: &Statuses| reply.status() >= least_notable && statuses.has(reply.status());
        let is_readable = saved.add_response(&reply);
        if is_in(&handled) {
            return Ok(Some(reply));
        } else if is_in(&failing) {
            return Err(reply.failed_attempt());
        }
        reply.wait_if_busy(job)?;
        is_readable.map(|()| None)
    });
    match checked {
        Ok(Some(reply)) => return Ok(reply.bpmn_error(saved.variables)),
        Ok(None) => {}
        // `ignoreException` covers failed attempts. An incident needs the operator, and is never ignored.
        Err(Failure(JobOutcome::Failed { message, retry: Retry::ByPolicy | Retry::NotBefore(_) }))
            if inputs.flag("ignoreException") =>
        {
            saved.add("ErrorMessage", json!(message))
        }
        Err(failure) => return Err(failure),
    }
    Ok(JobOutcome::Completed { variables: saved.variables, result: None })
}

fn request<'a>(services: &'a Services, inputs: Inputs) -> Result<Request<'a>, Failure> {
    let named = |label: &str| Encoding::for_label(label.as_bytes());
    let encoding =
        inputs.parsed("requestBodyEncoding", "a character set, such as UTF-8", named)?.unwrap_or(UTF_8);
    let body = inputs.text("requestBody").map(|body| encoding.encode(&body).0.into_owned());
    let mut request = Request::new(services, inputs, ["requestUrl", "requestMethod"], body)?;
    request.add_headers(headers(inputs)?)?;
    request.follows_redirects = !inputs.flag("disallowRedirects");
    Ok(request)
}

/// The field has one header on each line. A variable can't add a line, unless it is the whole field.
fn headers(inputs: Inputs) -> Result<Vec<(String, String)>, Failure> {
    const NAME: &str = "requestHeaders";
    let text = inputs.text(NAME).unwrap_or_default();
    let breaks = |text: &str| text.matches('\n').count();
    if inputs.outline(NAME).is_some_and(|outline| outline.trim() != "*" && breaks(&text) > breaks(&outline)) {
        return Err(Failure::incident(format_args!("a value in `{NAME}` holds a line break")));
    }
    let header = |line: &str| line.split_once(':').map(|(name, value)| (name.to_owned(), value.to_owned()));
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(header).collect::<Option<_>>().ok_or_else(|| inputs.wrong(NAME, "lines of Name: value"))
}

impl<'a> Saved<'a> {
    fn new(inputs: Inputs<'a>) -> Self {
        let prefix =
            inputs.text("resultVariablePrefix").unwrap_or_else(|| inputs.0.input.element_id.to_string());
        let copy = |name: &&str| {
            (format!("{prefix}{}", capitalised(name)), inputs.json(name).cloned().unwrap_or_else(Json::null))
        };
        let variables =
            REQUEST_FIELDS.iter().filter(|_| inputs.flag("saveRequestVariables")).map(copy).collect();
        Self { inputs, prefix, variables }
    }

    fn add(&mut self, name: &str, value: Value) {
        self.variables.insert(format!("{}{name}", self.prefix), value.into());
    }

    /// Fails if the body should be JSON and is not.
    fn add_response(&mut self, reply: &Reply) -> Result<(), Failure> {
        if self.inputs.flag("saveResponseParameters") {
            let headers =
                reply.capitalised_headers().into_iter().map(|(name, value)| format!("{name}: {value}"));
            self.add("ResponseProtocol", json!("HTTP/1.1"));
            self.add("ResponseStatusCode", json!(reply.status()));
            self.add("ResponseReason", json!(reply.answer.status.canonical_reason()));
            self.add("ResponseHeaders", json!(Vec::from_iter(headers).join("\n")));
        }
        let body = match (self.inputs.flag("saveResponseVariableAsJson"), reply.text.trim()) {
            (false, _) => json!(reply.text).into(),
            (true, "") => Json::null(),
            (true, text) => serde_json::from_str(text)
                .map_err(|_| Failure::attempt(format_args!("expected JSON, but {}", reply.description())))?,
        };
        let usual = || format!("{}ResponseBody", self.prefix);
        let name = self.inputs.text("responseVariableName").unwrap_or_else(usual);
        self.variables.insert(name, body);
        Ok(())
    }
}
