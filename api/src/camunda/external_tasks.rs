//! Reading external tasks, and changing their retries and priority.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, put};
use axum::{Json, Router};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use weir_dispatcher::external::NodeTypes;
use weir_engine::{Command, JobId};
use weir_store::external::{FoundWork, WorkScope};

use super::Routes;
use super::errors::invalid;
use super::jobs::{Retries, about, retries_left, set_retries, sift};
use super::params::Params;
use super::sieve::{Fields, Test::*};
use super::wire::{Whole, time};
use crate::access::only;
use crate::ids::{InnerId, PathId};
use crate::{App, AppState, Body, Caller, Problem, Who};

const FIELDS: Fields = Fields {
    filters: &[
        ("externalTaskId", Is, "id"),
        ("externalTaskIdIn", Is, "id"),
        ("topicName", Is, "topicName"),
        ("workerId", Is, "workerId"),
        ("locked", Has, "_locked"),
        ("notLocked", Lacks, "_locked"),
        ("withRetriesLeft", Lacks, "_exhausted"),
        ("noRetriesLeft", Has, "_exhausted"),
        ("lockExpirationAfter", After, "lockExpirationTime"),
        ("lockExpirationBefore", Before, "lockExpirationTime"),
        ("activityId", Is, "activityId"),
        ("activityIdIn", Is, "activityId"),
        ("executionId", Is, "executionId"),
        ("processInstanceId", Is, "processInstanceId"),
        ("processInstanceIdIn", Is, "processInstanceId"),
        ("processDefinitionId", Is, "processDefinitionId"),
        ("processDefinitionKey", Is, "processDefinitionKey"),
        ("active", Lacks, "suspended"),
        ("suspended", Has, "suspended"),
        ("priorityHigherThanOrEquals", AtLeast, "priority"),
        ("priorityLowerThanOrEquals", AtMost, "priority"),
    ],
    sort_keys: &[
        ("id", "id"),
        ("lockExpirationTime", "lockExpirationTime"),
        ("processInstanceId", "processInstanceId"),
        ("processDefinitionId", "processDefinitionId"),
        ("processDefinitionKey", "processDefinitionKey"),
        ("taskPriority", "priority"),
        ("createTime", "createTime"),
    ],
};

pub fn routes() -> Routes {
    Router::new()
        .route("/external-task", only(Who::JOB_READERS, get(list).post(list)))
        .route("/external-task/count", only(Who::JOB_READERS, get(list).post(list)))
        .route("/external-task/{id}", only(Who::JOB_READERS, get(read)))
        .route("/external-task/{id}/errorDetails", only(Who::JOB_READERS, get(read_details)))
        .route("/external-task/{id}/retries", only(Who::WORKERS, put(put_retries)))
        .route("/external-task/{id}/priority", only(Who::WORKERS, put(put_priority)))
}

pub fn describe(found: &FoundWork) -> Value {
    let FoundWork { instance, definition, work, lock, .. } = found;
    let visit = work.visit.map_or(work.id, |visit| visit.0);
    let own = json!({
        "topicName": work.job_type,
        "workerId": lock.as_ref().map(|lock| &lock.worker),
        "lockExpirationTime": lock.as_ref().map(|lock| time(lock.until)),
        "retries": retries_left(found),
        "errorMessage": work.error(),
        "errorDetails": details(found),
        "activityId": work.element_id,
        "activityInstanceId": format!("{}:{instance}-{visit}", work.element_id),
        "businessKey": work.business_key,
        "processDefinitionVersionTag": definition.process.version_tag,
    });
    about(found, own)
}

fn details(found: &FoundWork) -> Option<&str> {
    found.work.failure.as_ref()?.details.as_deref()
}

/// Without details, pycamunda asks for them in a second request that has no credentials.
fn describe_with_details(found: &FoundWork) -> Value {
    let mut task = describe(found);
    task["errorDetails"] = details(found).unwrap_or_default().into();
    task
}

/// A worker's token must not reach the jobs and incidents of anything else.
pub async fn find(app: &App, caller: &Caller, id: InnerId) -> Result<FoundWork, Problem> {
    let found = app.store.find_work(&caller.tenant, id.instance, id.number).await?;
    only_external(app, id, found).await
}

/// Once a node serves the job's type, only a lock that still holds can be renewed.
pub async fn check_may_lock(app: &App, caller: &Caller, id: InnerId) -> Result<(), Problem> {
    let found = app.store.find_work(&caller.tenant, id.instance, id.number).await?;
    let now = Timestamp::now();
    let found = found.map(|found| FoundWork { lock: found.lock.filter(|lock| lock.until > now), ..found });
    only_external(app, id, found).await.map(drop)
}

async fn only_external(app: &App, id: InnerId, found: Option<FoundWork>) -> Result<FoundWork, Problem> {
    let is_external = externals(app).await?;
    found.filter(is_external).ok_or_else(|| {
        let detail = format!("External task with id {}-{} does not exist", id.instance, id.number);
        Problem::not_found("unknown_task", detail)
    })
}

/// Tells the jobs that an external worker has, has had, or could fetch.
pub async fn externals(app: &App) -> Result<impl Fn(&FoundWork) -> bool + use<>, Problem> {
    let served = NodeTypes::new(app.store.served_patterns().await?);
    Ok(move |found: &FoundWork| {
        found.work.job_type.as_ref().is_some_and(|job_type| found.lock.is_some() || !served.covers(job_type))
    })
}

async fn list(State(app): AppState, caller: Caller, params: Params) -> Result<Json<Value>, Problem> {
    let (is_external, now) = (externals(&app).await?, Timestamp::now());
    let scope = WorkScope { with_jobs: true, job_type: params.get("topicName"), ..WorkScope::default() };
    let item = |found: &FoundWork| {
        let mut task = is_external(found).then(|| describe_with_details(found))?;
        task["_locked"] = found.lock.as_ref().is_some_and(|lock| lock.until > now).into();
        task["_exhausted"] = found.work.incident.is_some().into();
        Some(task)
    };
    sift(&app, &caller, params, &FIELDS, scope, item).await
}

async fn read(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Json<Value>, Problem> {
    Ok(Json(describe_with_details(&find(&app, &caller, id).await?)))
}

async fn read_details(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Response, Problem> {
    let task = find(&app, &caller, id).await?;
    Ok(details(&task).map_or(StatusCode::NO_CONTENT.into_response(), |text| text.to_owned().into_response()))
}

async fn put_retries(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Retries>,
) -> Result<StatusCode, Problem> {
    find(&app, &caller, id).await?;
    set_retries(State(app), caller, PathId(id), body).await
}

#[derive(Deserialize)]
struct Priority {
    priority: Whole,
}

async fn put_priority(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Body { content, key }: Body<Priority>,
) -> Result<StatusCode, Problem> {
    let priority =
        content.priority.0.try_into().map_err(|_| invalid("priority: expected at most 32 bits"))?;
    find(&app, &caller, id).await?;
    let command = Command::SetPriority { job: JobId(id.number), priority };
    app.commits.commit(&caller.tenant, caller.command(id.instance, command, key)).await?;
    Ok(StatusCode::NO_CONTENT)
}
