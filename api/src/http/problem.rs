//! Errors as RFC 9457 problem documents, each with a stable code.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use weir_engine::{Choice, Rejection};
use weir_runtime::Refusal;
use weir_runtime::use_cases::{ModelFault, UseCaseError};
use weir_store::StoreError;
use weir_store::messages::Receiver;

use super::ids::{Id, InnerId};

pub const PROBLEM_MEDIA_TYPE: &str = "application/problem+json";

/// What most handlers of `/v1` return.
pub type Answer<T> = Result<Json<T>, Problem>;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    /// Stable: programs may branch on it.
    pub code: &'static str,
    pub detail: String,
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

    pub fn token_required() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "token_required", "send a token as `Authorization: Bearer TOKEN`")
    }

    pub fn invalid_token(cause: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "invalid_token", format!("the token is not valid: {cause}"))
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
    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::unprocessable("invalid_request", detail)
    }

    fn unprocessable(code: &'static str, detail: impl Into<String>) -> Self {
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

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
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
        let media_type = [(header::CONTENT_TYPE, PROBLEM_MEDIA_TYPE)];
        let mut response = (self.status(), media_type, Json(&self)).into_response();
        add_status_headers(&mut response);
        // `/engine-rest` finds the problem there, and answers in its own format.
        response.extensions_mut().insert(self);
        response
    }
}

/// Tells the client how to authenticate, or when to try again.
pub fn add_status_headers(response: &mut Response) {
    let (name, value) = match response.status() {
        StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
        _ => return,
    };
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}

impl<E: Into<UseCaseError>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self::of(&error.into())
    }
}

impl Problem {
    /// Gives each error its stable code, which both APIs show, and the status that `/v1` answers with.
    pub fn of(error: &UseCaseError) -> Self {
        use UseCaseError::*;
        let detail = error.to_string();
        match error {
            Refused(refusal) => refused(refusal),
            Store(StoreError::Unavailable(_)) => Self::unavailable("database_unavailable", detail),
            Store(_) | Panicked(_) => Self::internal(&detail),
            Overloaded(_) => Self::new(StatusCode::TOO_MANY_REQUESTS, "overloaded", detail),
            CommitUnanswered => Self::unavailable(
                "commit_unanswered",
                detail + "; repeat the request with its Idempotency-Key",
            ),
            Invalid(_) => Self::invalid(detail),
            CannotActForOthers(_) => Self::forbidden("cannot_act_for_others", detail),
            InvalidModel(faults) => {
                Self::unprocessable("invalid_model", detail).with("errors", Finding::all(faults))
            }
            InvalidStartEvent { .. } => Self::unprocessable("invalid_model", detail),
            UnknownTask | UnknownExternalTask(..) => Self::not_found("unknown_task", detail),
            UnknownJob(..) => Self::not_found("unknown_job", detail),
            UnknownExecution(_) => Self::not_found("unknown_instance", detail),
            NotLocked { .. } => Self::conflict("not_locked", detail),
            LockRequired => Self::forbidden("no_lock", detail),
            NoReceiver { .. } => Self::conflict("no_receiver", detail),
            AmbiguousMessage { receivers, .. } => {
                let remedy = "; narrow it with instanceId, businessKey or correlationKeys, or set `any`";
                let choices = Vec::from_iter(receivers.iter().map(receiver));
                Self::conflict("ambiguous_message", detail + remedy).with("choices", choices)
            }
            TooManyReceivers(_) => Self::conflict("ambiguous_message", detail),
            HeldMessagesPending | NotPendingYet => Self::unavailable("timed_out", detail),
            PartlyDelivered { cause, .. } => {
                let cause = Self::of(cause).detail;
                Self::unavailable("partly_delivered", format!("{detail}; another failed with: {cause}"))
            }
            SignalRejected { instance, .. } => {
                Self::conflict("signal_rejected", detail).with("instanceId", Id(instance.0))
            }
        }
    }
}

fn refused(refusal: &Refusal) -> Problem {
    let detail = refusal.to_string();
    match refusal {
        Refusal::UnknownInstance(_) => Problem::not_found("unknown_instance", detail),
        Refusal::UnknownDefinition { .. } => Problem::not_found("unknown_definition", detail),
        Refusal::NotStarted { .. } => Problem::unprocessable("not_started", detail),
        Refusal::Rejected(Rejection::Ended) => Problem::conflict("instance_ended", detail),
        Refusal::Rejected(Rejection::NotOpen(_)) | Refusal::Stale => Problem::conflict("not_open", detail),
        Refusal::Rejected(Rejection::Invalid(_)) => Problem::invalid(detail),
        Refusal::Rejected(Rejection::Suspended) => Problem::conflict("instance_suspended", detail),
        Refusal::Rejected(Rejection::Illegal(_)) => Problem::conflict("illegal_move", detail),
        Refusal::Rejected(Rejection::Claimed(_)) => Problem::conflict("already_claimed", detail),
        Refusal::Rejected(Rejection::Delegation(_)) => Problem::conflict("delegation", detail),
        Refusal::Rejected(Rejection::NotYours) => Problem::forbidden("not_your_task", detail),
        Refusal::Rejected(Rejection::NotWritable(_)) => Problem::forbidden("not_writable", detail),
        Refusal::Rejected(Rejection::Ambiguous(choices)) => Problem::conflict("ambiguous_task", detail)
            .with("choices", Vec::from_iter(choices.iter().map(choice))),
        Refusal::KeyReused => Problem::unprocessable("idempotency_key_reused", detail),
    }
}

fn choice(choice: &Choice) -> Value {
    let task_id = choice.task.map(|task| InnerId::new(choice.instance.0, task.0));
    json!({ "elementId": choice.element_id, "taskId": task_id, "assignee": choice.assignee })
}

fn receiver(receiver: &Receiver) -> Value {
    match receiver {
        Receiver::Waiting { instance, element_id, .. } => {
            json!({ "instanceId": Id(instance.0), "elementId": element_id })
        }
        Receiver::StartEvent { definition, .. } => json!({ "definitionId": Id(definition.0.into()) }),
    }
}

/// An error or a warning, at its place in a file.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    file: Option<String>,
    line: u32,
    column: u32,
    element_id: Option<String>,
    message: String,
    remedy: String,
}

impl Finding {
    pub fn all(faults: &[ModelFault]) -> Vec<Self> {
        let finding = |ModelFault { file, fault }: &ModelFault| {
            let bpmn_defs::Fault { line, column, element_id, message, remedy } = fault.clone();
            Self { file: file.clone(), line, column, element_id, message, remedy }
        };
        faults.iter().map(finding).collect()
    }
}
