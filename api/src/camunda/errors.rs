//! Errors as Camunda's clients expect them: `{type, message, code}`. `weirCode` is the code that `/v1` gives.

use std::collections::BTreeMap;

use axum::body::to_bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use bpmn_defs::Fault;
use serde_json::{Value, json};
use weir_engine::Rejection;
use weir_runtime::Refusal;
use weir_runtime::use_cases::{ModelFault, UseCaseError};

use crate::http::admission::MAX_BODY_BYTES;
use crate::http::{Problem, add_status_headers};

/// Camunda Modeler recognises it.
const PARSE_ERROR: &str = "ENGINE-09005 Could not parse BPMN process.";

pub type Result<T, E = CamundaError> = std::result::Result<T, E>;

pub struct CamundaError {
    status: StatusCode,
    body: Value,
}

pub fn invalid(detail: impl Into<String>) -> CamundaError {
    Problem::invalid(detail).into()
}

pub fn not_found(code: &'static str, detail: impl Into<String>) -> CamundaError {
    Problem::not_found(code, detail).into()
}

pub fn unsupported(what: impl std::fmt::Display) -> CamundaError {
    let message = format!("{what} is not supported by Weir; docs/guides/camunda.md lists what is");
    CamundaError::new(StatusCode::BAD_REQUEST, Some("unsupported"), &message).of_type("NotSupportedException")
}

impl CamundaError {
    /// With Camunda's usual status and exception for the status that `/v1` gives.
    fn new(status: StatusCode, code: Option<&str>, message: &str) -> Self {
        let (status, kind) = match status.as_u16() {
            401 => (status, "AuthenticationException"),
            403 => (status, "AuthorizationException"),
            404 => (status, "RestException"),
            409 => (StatusCode::BAD_REQUEST, "RestException"),
            400 | 422 => (StatusCode::BAD_REQUEST, "InvalidRequestException"),
            _ => (status, "ProcessEngineException"),
        };
        Self { status, body: json!({ "type": kind, "message": message, "code": 0, "weirCode": code }) }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    fn of_type(mut self, exception: &str) -> Self {
        self.body["type"] = exception.into();
        self
    }

    fn with_message(mut self, message: String) -> Self {
        self.body["message"] = message.into();
        self
    }

    /// Clients look for Camunda's words to tell these from other errors.
    fn mismatch(self, name: &str, cause: &str) -> Self {
        self.with_message(format!(
            "MismatchingMessageCorrelationException: Cannot correlate message '{name}': {cause}"
        ))
    }

    fn with_faults(mut self, faults: &[ModelFault]) -> Self {
        let (mut summary, mut by_file) = (format!("{PARSE_ERROR} Errors: "), BTreeMap::<_, Vec<_>>::new());
        for ModelFault { file, fault: Fault { line, column, element_id, message, remedy } } in faults {
            let (file, message) = (file.as_deref().unwrap_or_default(), format!("{message}. {remedy}"));
            summary += &format!("\n* {message} | resource {file} | line {line} | column {column}");
            by_file.entry(file).or_default().push(json!({
                "message": message, "line": line, "column": column,
                "mainElementId": element_id, "elementIds": element_id.as_slice(),
            }));
        }
        for (file, errors) in by_file {
            self.body["details"][file] = json!({ "errors": errors, "warnings": [] });
        }
        self.with_message(summary)
    }
}

impl From<Problem> for CamundaError {
    fn from(problem: Problem) -> Self {
        Self::new(problem.status(), Some(problem.code), &problem.detail)
    }
}

impl<E: Into<UseCaseError>> From<E> for CamundaError {
    fn from(error: E) -> Self {
        use UseCaseError::*;
        let error = error.into();
        let usual = <Self as From<Problem>>::from(Problem::of(&error));
        match error {
            Refused(Refusal::Rejected(Rejection::Claimed(_))) => {
                usual.with_status(StatusCode::INTERNAL_SERVER_ERROR).of_type("TaskAlreadyClaimedException")
            }
            Refused(Refusal::Rejected(Rejection::Suspended)) => usual
                .with_status(StatusCode::INTERNAL_SERVER_ERROR)
                .of_type("SuspendedEntityInteractionException"),
            Refused(Refusal::Rejected(Rejection::Ended | Rejection::NotOpen(_)) | Refusal::Stale) => {
                usual.with_status(StatusCode::NOT_FOUND)
            }
            InvalidModel(faults) => usual.of_type("ParseException").with_faults(&faults),
            InvalidStartEvent { .. } => usual.of_type("ParseException"),
            UnknownJob(id, job) => usual.with_message(format!("Job with id {id}-{} does not exist", job.0)),
            UnknownExternalTask(id, job) => {
                usual.with_message(format!("External task with id {id}-{} does not exist", job.0))
            }
            NoReceiver { name } => {
                usual.mismatch(&name, "No process definition or execution matches the parameters")
            }
            AmbiguousMessage { name, receivers } => {
                let cause =
                    format!("{} executions or definitions match; narrow it, or set `all`", receivers.len());
                usual.mismatch(&name, &cause)
            }
            _ => usual,
        }
    }
}

impl IntoResponse for CamundaError {
    fn into_response(self) -> Response {
        let mut response = (self.status, axum::Json(self.body)).into_response();
        add_status_headers(&mut response);
        response
    }
}

/// Rewrites the errors that arise before a handler runs: the problem documents of `http/`, and axum's plain text.
pub async fn translate(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json");
    if response.status().as_u16() < 400 || is_json {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let error = match parts.extensions.remove::<Problem>() {
        Some(problem) => problem.into(),
        None => {
            let text = to_bytes(body, MAX_BODY_BYTES).await.unwrap_or_default();
            CamundaError::new(parts.status, None, &String::from_utf8_lossy(&text))
        }
    };
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    (parts.headers, error).into_response()
}
