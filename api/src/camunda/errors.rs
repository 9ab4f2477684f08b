//! Weir's problem documents as Camunda's errors: `{type, message, code}`.

use axum::body::to_bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::Problem;
use crate::intake::MAX_BODY_BYTES;

/// Camunda Modeler recognises it.
const PARSE_ERROR: &str = "ENGINE-09005 Could not parse BPMN process.";

pub fn invalid(detail: impl Into<String>) -> Problem {
    Problem::invalid("invalid_request", detail)
}

pub fn unsupported(what: impl std::fmt::Display) -> Problem {
    Problem::malformed("unsupported", format!("{what} is not supported by Weir; see docs/guides/camunda.md"))
}

pub async fn translate(response: Response) -> Response {
    if response.status().as_u16() < 400 {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let body = to_bytes(body, MAX_BODY_BYTES).await.unwrap_or_default();
    let problem: Value =
        serde_json::from_slice(&body).unwrap_or_else(|_| json!({ "detail": String::from_utf8_lossy(&body) }));
    let (status, kind) = counterpart(parts.status, problem["code"].as_str().unwrap_or_default());
    let mut error =
        json!({ "type": kind, "message": problem["detail"], "code": 0, "weirCode": problem["code"] });
    if let Some(findings) = problem["errors"].as_array() {
        add_findings(&mut error, findings);
    }
    parts.headers.remove(header::CONTENT_TYPE);
    parts.headers.remove(header::CONTENT_LENGTH);
    (status, parts.headers, axum::Json(error)).into_response()
}

fn counterpart(status: StatusCode, code: &str) -> (StatusCode, &'static str) {
    match (status.as_u16(), code) {
        (_, "unsupported") => (status, "NotSupportedException"),
        (_, "invalid_model") => (StatusCode::BAD_REQUEST, "ParseException"),
        (_, "already_claimed") => (StatusCode::INTERNAL_SERVER_ERROR, "TaskAlreadyClaimedException"),
        (_, "instance_suspended") => {
            (StatusCode::INTERNAL_SERVER_ERROR, "SuspendedEntityInteractionException")
        }
        (_, "not_open" | "instance_ended") | (404, _) => (StatusCode::NOT_FOUND, "RestException"),
        (401, _) => (status, "AuthenticationException"),
        (403, _) => (status, "AuthorizationException"),
        (409, _) => (StatusCode::BAD_REQUEST, "RestException"),
        (400 | 422, _) => (StatusCode::BAD_REQUEST, "InvalidRequestException"),
        _ => (status, "ProcessEngineException"),
    }
}

fn add_findings(error: &mut Value, findings: &[Value]) {
    let mut summary = format!("{PARSE_ERROR} Errors: ");
    for finding in findings {
        let [file, message, remedy] =
            ["file", "message", "remedy"].map(|it| finding[it].as_str().unwrap_or_default());
        let (line, column, element) = (&finding["line"], &finding["column"], &finding["elementId"]);
        let message = format!("{message}. {remedy}");
        summary += &format!("\n* {message} | resource {file} | line {line} | column {column}");
        let report = &mut error["details"][file];
        if report.is_null() {
            *report = json!({ "errors": [], "warnings": [] });
        }
        let elements = Vec::from_iter(element.as_str());
        report["errors"].as_array_mut().into_iter().for_each(|errors| {
            errors.push(json!({
                "message": message, "line": line, "column": column, "mainElementId": element, "elementIds": elements,
            }));
        });
    }
    error["message"] = summary.into();
}
