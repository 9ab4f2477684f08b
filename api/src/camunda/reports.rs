//! What a worker does with an external task that it has: report on it, or change its lock.

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use serde::Deserialize;
use weir_engine::{Ending, Failure, JobId, Json, Report};
use weir_runtime::NotCommitted;
use weir_store::external::{Claim, Relock};
use weir_store::{CommitError, Refusal, Request};

use super::Routes;
use super::errors::invalid;
use super::external_tasks::{check_may_lock, find};
use super::typed::TypedMap;
use super::wire::{Text, Whole, scalar_text};
use crate::access::only;
use crate::ids::{InnerId, PathId};
use crate::monitoring::ExternalAttempt;
use crate::{App, AppState, Body, Caller, Problem, Who};

/// Camunda's own limit.
const MESSAGE_CHARS: usize = 666;
/// Each step of the instance rewrites them for as long as the task is open.
const DETAILS_CHARS: usize = 32_768;

pub fn routes() -> Routes {
    Router::new()
        .route("/external-task/{id}/complete", only(Who::WORKERS, post(complete)))
        .route("/external-task/{id}/failure", only(Who::WORKERS, post(fail)))
        .route("/external-task/{id}/bpmnError", only(Who::WORKERS, post(throw)))
        .route("/external-task/{id}/lock", only(Who::WORKERS, post(lock)))
        .route("/external-task/{id}/extendLock", only(Who::WORKERS, post(extend_lock)))
        .route("/external-task/{id}/unlock", only(Who::WORKERS, post(unlock)))
}

/// The fields of all of these requests.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Said {
    worker_id: Text,
    #[serde(default)]
    variables: TypedMap,
    #[serde(default)]
    local_variables: TypedMap,
    error_code: Option<Text>,
    error_message: Option<Json>,
    error_details: Option<Json>,
    retries: Option<Whole>,
    retry_timeout: Option<Whole>,
    #[serde(alias = "newDuration")]
    lock_duration: Option<Whole>,
}

type Done = Result<StatusCode, Problem>;

async fn complete(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Said>,
) -> Done {
    report(&app, &caller, id, body.content, Ending::Completed).await
}

async fn fail(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>, body: Body<Said>) -> Done {
    let said = body.content;
    let failure = Failure {
        message: cut(&said.error_message, MESSAGE_CHARS),
        details: cut(&said.error_details, DETAILS_CHARS),
        retries: Some(said.retries.unwrap_or_default().retries()?),
    };
    let pause = said.retry_timeout.unwrap_or_default().milliseconds(0, "retryTimeout")?;
    report(&app, &caller, id, said, Ending::Failed { failure, pause }).await
}

async fn throw(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>, body: Body<Said>) -> Done {
    let said = body.content;
    let code = Text::filled(said.error_code.clone()).ok_or_else(|| invalid("errorCode: expected a code"))?;
    let message = cut(&said.error_message, DETAILS_CHARS);
    report(&app, &caller, id, said, Ending::BpmnError { code, message }).await
}

/// A failure must get through in whatever shape the worker has put its cause.
fn cut(text: &Option<Json>, most: usize) -> Option<String> {
    let text = text.as_ref().map(|value| scalar_text(value).unwrap_or_else(|| value.as_str().to_owned()));
    text.map(|text| text.chars().take(most).collect())
}

async fn report(app: &App, caller: &Caller, id: InnerId, said: Said, ending: Ending) -> Done {
    let Said { worker_id: Text(worker), variables, local_variables, .. } = said;
    let attempt = ExternalAttempt::of(&ending);
    let report =
        Report { worker: worker.as_str().into(), variables: variables.0, locals: local_variables.0, ending };
    let request = Request::report_job(caller.tenant.clone(), id.instance, JobId(id.number), report);
    match app
        .commits
        .commit(&caller.tenant, request)
        .await
        .inspect(|_| attempt.record(id.instance, id.number, &worker))
    {
        Err(NotCommitted::Failed(CommitError::Refused(Refusal::Stale | Refusal::UnknownInstance(_)))) => {
            Err(refusal(app, caller, id, &worker).await?)
        }
        reply => Ok(reply.map(|_| StatusCode::NO_CONTENT)?),
    }
}

async fn lock(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>, body: Body<Said>) -> Done {
    check_may_lock(&app, &caller, id).await?;
    relock(&app, &caller, id, body.content, Relock::Take).await
}

async fn extend_lock(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Said>,
) -> Done {
    relock(&app, &caller, id, body.content, Relock::Extend).await
}

async fn relock(app: &App, caller: &Caller, id: InnerId, said: Said, how: Relock) -> Done {
    let field = if how == Relock::Take { "lockDuration" } else { "newDuration" };
    let (worker, duration) =
        (&said.worker_id.0, said.lock_duration.unwrap_or_default().milliseconds(1, field)?);
    let claim = Claim { instance: id.instance, job: JobId(id.number), worker, user: &caller.user, duration };
    match app.store.relock(&caller.tenant, claim, how).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(refusal(app, caller, id, worker).await?),
    }
}

async fn unlock(State(app): AppState, caller: Caller, PathId(id): PathId<InnerId>) -> Done {
    find(&app, &caller, id).await?;
    app.hub.announce(app.store.unlock(id.instance, JobId(id.number)).await?);
    Ok(StatusCode::NO_CONTENT)
}

/// Why the task is not this worker's.
async fn refusal(app: &App, caller: &Caller, id: InnerId, worker: &str) -> Result<Problem, Problem> {
    let task = find(app, caller, id).await?;
    let cause = match task.lock {
        Some(lock) if lock.worker == worker => "its lock has expired".to_owned(),
        Some(lock) => format!("it is locked by worker '{}'", lock.worker),
        None if task.work.incident.is_some() => "it has no retries left".to_owned(),
        None if task.work.is_suspended => "its instance is suspended".to_owned(),
        None => "it is not locked, or a node has it".to_owned(),
    };
    let detail =
        format!("external task {}-{} is not held by worker '{worker}': {cause}", id.instance, id.number);
    Ok(Problem::conflict("not_locked", detail))
}
