//! Errors as RFC 9457 problem documents, each with a stable code.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use weir_engine::{Choice, Rejection};
use weir_runtime::NotCommitted;
use weir_runtime::Overloaded;
use weir_store::{CommitError, Refusal, StoreError};

use super::ids::InnerId;

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    /// Stable: programs may branch on it.
    code: &'static str,
    detail: String,
    #[serde(flatten)]
    #[schema(ignore)]
    extensions: Map<String, Value>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { title, status: status.as_u16(), code, detail: detail.into(), extensions: Map::new() }
    }

    /// The request can't be read.
    pub fn malformed(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, detail)
    }

    /// The caller is known, and may not do this.
    pub fn forbidden(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, detail)
    }

    pub fn not_found(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, detail)
    }

    /// The request doesn't fit the present state.
    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, code, detail)
    }

    /// The request was read, and its content can't be used.
    pub fn invalid(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, detail)
    }

    pub fn unavailable(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail)
    }

    /// The cause goes to the log only: it can quote SQL and stored data.
    pub fn internal(cause: &dyn std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed");
        let detail = "the request failed inside Weir; the dispatcher's log has the cause";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", detail)
    }

    pub fn code(&self) -> &'static str {
        self.code
    }

    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// The same request may succeed later.
    pub fn is_temporary(&self) -> bool {
        matches!(self.status, 429 | 503)
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.extensions.insert(name.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// Names the item of a batch that is at fault.
    pub fn of_item(mut self, item: usize) -> Self {
        self.detail = format!("items[{item}]: {}", self.detail);
        self.with("item", item)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response();
        let hint = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        response.headers_mut().extend(hint.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unavailable(_) => Self::unavailable("database_unavailable", error.to_string()),
            _ => Self::internal(&error),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let detail = refusal.to_string();
        match refusal {
            Refusal::UnknownInstance(_) => Self::not_found("unknown_instance", detail),
            Refusal::UnknownDefinition { .. } => Self::not_found("unknown_definition", detail),
            Refusal::NotStarted { .. } => Self::invalid("not_started", detail),
            Refusal::Rejected(Rejection::Ended) => Self::conflict("instance_ended", detail),
            Refusal::Rejected(Rejection::NotOpen(_)) | Refusal::Stale => Self::conflict("not_open", detail),
            Refusal::Rejected(Rejection::Invalid(_)) => Self::invalid("invalid_request", detail),
            Refusal::Rejected(Rejection::Suspended) => Self::conflict("instance_suspended", detail),
            Refusal::Rejected(Rejection::Illegal(_)) => Self::conflict("illegal_move", detail),
            Refusal::Rejected(Rejection::Claimed(_)) => Self::conflict("already_claimed", detail),
            Refusal::Rejected(Rejection::Delegation(_)) => Self::conflict("delegation", detail),
            Refusal::Rejected(Rejection::NotYours) => Self::forbidden("not_your_task", detail),
            Refusal::Rejected(Rejection::NotWritable(_)) => Self::forbidden("not_writable", detail),
            Refusal::Rejected(Rejection::Ambiguous(choices)) => Self::conflict("ambiguous_task", detail)
                .with("choices", Vec::from_iter(choices.iter().map(choice))),
            Refusal::KeyReused => Self::invalid("idempotency_key_reused", detail),
        }
    }
}

fn choice(choice: &Choice) -> Value {
    let task_id = choice.task.map(|task| InnerId::new(choice.instance.0, task.0));
    json!({ "elementId": choice.element_id, "taskId": task_id, "assignee": choice.assignee })
}

impl From<CommitError> for Problem {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Refused(refusal) => refusal.into(),
            CommitError::Store(error) => error.into(),
        }
    }
}

impl From<NotCommitted> for Problem {
    fn from(error: NotCommitted) -> Self {
        match error {
            NotCommitted::Overloaded(overloaded) => overloaded.into(),
            NotCommitted::Unanswered => Self::unavailable(
                "commit_unanswered",
                "the database did not answer in time and may still commit; repeat the request with its Idempotency-Key",
            ),
            NotCommitted::Failed(error) => error.into(),
        }
    }
}

impl From<Overloaded> for Problem {
    fn from(overloaded: Overloaded) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "overloaded", overloaded.to_string())
    }
}
