//! Reading external tasks, and changing their retries and priority.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, put};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use weir_runtime::repository::FoundWork;
use weir_runtime::use_cases::Context;
use weir_store::jobs::WorkScope;

use super::errors::{Result, invalid};
use super::filter::Fields;
use super::filter::Test::*;
use super::jobs::{Retries, list_work, retries_left, set_retries, with_shared_fields};
use super::params::Params;
use super::scalars::{WholeNumber, time};
use crate::app::Routes;
use crate::http::{Body, Cost, InnerId, PathId, Who};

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

pub fn register(routes: &mut Routes) {
    routes.at("/external-task", Who::JOB_READERS, Cost::Expensive, get(list).post(list));
    routes.at("/external-task/count", Who::JOB_READERS, Cost::Expensive, get(list).post(list));
    routes.at("/external-task/{id}", Who::JOB_READERS, Cost::Lookup, get(read));
    routes.at("/external-task/{id}/errorDetails", Who::JOB_READERS, Cost::Lookup, get(read_details));
    routes.at("/external-task/{id}/retries", Who::WORKERS, Cost::Command, put(put_retries));
    routes.at("/external-task/{id}/priority", Who::WORKERS, Cost::Command, put(put_priority));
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
    with_shared_fields(found, own)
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

async fn list(ctx: Context, params: Params) -> Result<Json<Value>> {
    let (is_external, now) = (ctx.external_task_test().await?, Timestamp::now());
    let scope = WorkScope { with_jobs: true, job_type: params.get("topicName"), ..WorkScope::default() };
    let item = |found: &FoundWork| {
        let mut task = is_external(found).then(|| describe_with_details(found))?;
        task["_locked"] = found.lock.as_ref().is_some_and(|lock| lock.until > now).into();
        task["_exhausted"] = found.work.incident.is_some().into();
        Some(task)
    };
    list_work(&ctx, params, &FIELDS, scope, item).await
}

async fn read(ctx: Context, PathId(id): PathId<InnerId>) -> Result<Json<Value>> {
    Ok(Json(describe_with_details(&ctx.external_task(id.job()).await?)))
}

async fn read_details(ctx: Context, PathId(id): PathId<InnerId>) -> Result<Response> {
    let task = ctx.external_task(id.job()).await?;
    Ok(details(&task).map_or(StatusCode::NO_CONTENT.into_response(), |text| text.to_owned().into_response()))
}

async fn put_retries(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Retries>) -> Result<StatusCode> {
    ctx.external_task(id.job()).await?;
    set_retries(ctx, PathId(id), body).await
}

#[derive(Deserialize)]
struct Priority {
    priority: WholeNumber,
}

async fn put_priority(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    Body { content, key }: Body<Priority>,
) -> Result<StatusCode> {
    let priority =
        content.priority.0.try_into().map_err(|_| invalid("priority: expected at most 32 bits"))?;
    ctx.external_task(id.job()).await?;
    ctx.set_job_priority(id.job(), priority, key).await?;
    Ok(StatusCode::NO_CONTENT)
}
