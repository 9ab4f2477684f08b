//! The content of File and Bytes variables, which a fetch leaves out.

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use weir_engine::Json;

use super::Routes;
use super::errors::invalid;
use super::typed::binary;
use super::variables::{Named, find, instance, no_lock, unknown_variable};
use crate::access::only;
use crate::ids::InnerId;
use crate::{App, AppState, Caller, Problem, Who};

/// Camunda's clients put the id of an instance or of an execution into either route.
pub fn routes() -> Routes {
    Router::new()
        .route("/process-instance/{id}/variables/{name}/data", only(Who::EVERY_ROLE, get(download)))
        .route("/execution/{id}/localVariables/{name}/data", only(Who::EVERY_ROLE, get(download)))
}

async fn find_at_execution(app: &App, caller: &Caller, Path((id, name)): Named) -> Result<Json, Problem> {
    let (instance, execution) = match id.parse::<InnerId>() {
        Ok(inner) => (inner.instance, Some(inner.number)),
        Err(_) => (instance(&id)?, None),
    };
    let found = app.store.execution_variable(&caller.tenant, instance, execution, &name).await?;
    // The lock is checked after the read, so a worker gets no value that was set after its lock ended.
    if caller.is_limited_to_own_locks() {
        let job =
            execution.map(|_| found.as_ref().and_then(|found| found.job).ok_or_else(no_lock)).transpose()?;
        if !app.store.holds_lock(instance, job, &caller.user).await? {
            return Err(no_lock());
        }
    }
    let ended =
        || Problem::not_found("unknown_instance", format!("the execution {id} has ended, or never existed"));
    found.ok_or_else(ended)?.value.ok_or_else(|| unknown_variable(&name))
}

async fn download(State(app): AppState, caller: Caller, named: Named) -> Result<Response, Problem> {
    // A user task's execution is its instance, so a task user has no other to name.
    let value = match caller.is_limited_to_own_tasks() {
        true => find(&app, &caller, named).await?,
        false => find_at_execution(&app, &caller, named).await?,
    };
    let (content, file) = binary(&value)
        .ok_or_else(|| invalid("the variable is not binary: it is neither a File nor Bytes"))?;
    // A browser must save a file, whatever its type, instead of running its scripts.
    let headers = [
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "sandbox"),
    ];
    let mut response = (headers, content).into_response();
    if let Some(file) = file {
        let charset = file.encoding.map(|encoding| format!("; charset={encoding}")).unwrap_or_default();
        let name: String = form_urlencoded::byte_serialize(file.filename.as_bytes()).collect();
        let name = name.replace('+', "%20").replace('*', "%2A");
        for (header, text) in [
            (header::CONTENT_TYPE, file.mime_type.map(|media_type| media_type + &charset)),
            (
                header::CONTENT_DISPOSITION,
                Some(format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}")),
            ),
        ] {
            if let Some(value) = text.and_then(|text| HeaderValue::try_from(text).ok()) {
                response.headers_mut().insert(header, value);
            }
        }
    }
    Ok(response)
}
