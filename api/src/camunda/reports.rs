//! What a worker does with an external task that it has: report on it, or change its lock.

use axum::http::StatusCode;
use axum::routing::post;
use serde::Deserialize;
use weir_engine::{Ending, Failure, Json, Report};
use weir_runtime::use_cases::Context;
use weir_store::jobs::Relock;

use super::errors::{Result, invalid};
use super::scalars::{Text, WholeNumber, scalar_text};
use super::typed_values::TypedValues;
use crate::app::Routes;
use crate::http::{Body, Cost, InnerId, PathId, Who};

/// Camunda's own limit.
const MESSAGE_CHARS: usize = 666;
/// Each step of the instance rewrites them for as long as the task is open.
const DETAILS_CHARS: usize = 32_768;

pub fn register(routes: &mut Routes) {
    routes.at("/external-task/{id}/complete", Who::WORKERS, Cost::Command, post(complete));
    routes.at("/external-task/{id}/failure", Who::WORKERS, Cost::Command, post(fail));
    routes.at("/external-task/{id}/bpmnError", Who::WORKERS, Cost::Command, post(throw));
    routes.at("/external-task/{id}/lock", Who::WORKERS, Cost::Command, post(lock));
    routes.at("/external-task/{id}/extendLock", Who::WORKERS, Cost::Command, post(extend_lock));
    routes.at("/external-task/{id}/unlock", Who::WORKERS, Cost::Command, post(unlock));
}

/// The fields of all of these requests.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkerRequest {
    worker_id: Text,
    #[serde(default)]
    variables: TypedValues,
    #[serde(default)]
    local_variables: TypedValues,
    error_code: Option<Text>,
    error_message: Option<Json>,
    error_details: Option<Json>,
    retries: Option<WholeNumber>,
    retry_timeout: Option<WholeNumber>,
    #[serde(alias = "newDuration")]
    lock_duration: Option<WholeNumber>,
}

async fn complete(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    body: Body<WorkerRequest>,
) -> Result<StatusCode> {
    report(&ctx, id, body.content, Ending::Completed).await
}

async fn fail(ctx: Context, PathId(id): PathId<InnerId>, body: Body<WorkerRequest>) -> Result<StatusCode> {
    let request = body.content;
    let failure = Failure {
        message: truncated(&request.error_message, MESSAGE_CHARS),
        details: truncated(&request.error_details, DETAILS_CHARS),
        retries: Some(request.retries.unwrap_or_default().retries()?),
    };
    let pause = request.retry_timeout.unwrap_or_default().milliseconds(0, "retryTimeout")?;
    report(&ctx, id, request, Ending::Failed { failure, pause }).await
}

async fn throw(ctx: Context, PathId(id): PathId<InnerId>, body: Body<WorkerRequest>) -> Result<StatusCode> {
    let request = body.content;
    let code =
        Text::filled(request.error_code.clone()).ok_or_else(|| invalid("errorCode: expected a code"))?;
    let message = truncated(&request.error_message, DETAILS_CHARS);
    report(&ctx, id, request, Ending::BpmnError { code, message }).await
}

/// A failure must get through in whatever shape the worker has put its cause.
fn truncated(text: &Option<Json>, most: usize) -> Option<String> {
    let text = text.as_ref().map(|value| scalar_text(value).unwrap_or_else(|| value.as_str().to_owned()));
    text.map(|text| text.chars().take(most).collect())
}

async fn report(ctx: &Context, id: InnerId, request: WorkerRequest, ending: Ending) -> Result<StatusCode> {
    let WorkerRequest { worker_id: Text(worker), variables, local_variables, .. } = request;
    let report =
        Report { worker: worker.as_str().into(), variables: variables.0, locals: local_variables.0, ending };
    ctx.report_external_task(id.job(), report).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn lock(ctx: Context, PathId(id): PathId<InnerId>, body: Body<WorkerRequest>) -> Result<StatusCode> {
    relock(&ctx, id, body.content, Relock::Take).await
}

async fn extend_lock(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    body: Body<WorkerRequest>,
) -> Result<StatusCode> {
    relock(&ctx, id, body.content, Relock::Extend).await
}

async fn relock(ctx: &Context, id: InnerId, request: WorkerRequest, how: Relock) -> Result<StatusCode> {
    let field = if how == Relock::Take { "lockDuration" } else { "newDuration" };
    let duration = request.lock_duration.unwrap_or_default().milliseconds(1, field)?;
    ctx.lock_external_task(id.job(), &request.worker_id.0, duration, how).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn unlock(ctx: Context, PathId(id): PathId<InnerId>) -> Result<StatusCode> {
    ctx.unlock_external_task(id.job()).await?;
    Ok(StatusCode::NO_CONTENT)
}
