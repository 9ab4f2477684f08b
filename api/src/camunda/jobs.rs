//! Jobs and incidents. Camunda's jobs are Weir's jobs and timers, and whatever else has an incident.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, put};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::{InstanceId, Work};
use weir_runtime::repository::FoundWork;
use weir_runtime::use_cases::Context;
use weir_store::jobs::WorkScope;

use super::errors::Result;
use super::filter::Test::*;
use super::filter::{Fields, ListFilter, without_hidden_fields};
use super::params::Params;
use super::scalars::{WholeNumber, definition_id, lenient_instance_id, tenant_id, time};
use crate::app::Routes;
use crate::http::{Body, Cost, InnerId, PathId, Who};

/// Camunda's clients hold retries in an `int`, so this stands for a cycle without end.
const MAX_RETRIES: u32 = i32::MAX.cast_unsigned();

const JOB_FIELDS: Fields = Fields {
    filters: &[
        ("jobId", Is, "id"),
        ("jobIds", Is, "id"),
        ("processInstanceId", Is, "processInstanceId"),
        ("processInstanceIds", Is, "processInstanceId"),
        ("executionId", Is, "executionId"),
        ("processDefinitionId", Is, "processDefinitionId"),
        ("processDefinitionKey", Is, "processDefinitionKey"),
        ("activityId", Is, "_activityId"),
        ("failedActivityId", Is, "failedActivityId"),
        ("withException", Has, "exceptionMessage"),
        ("exceptionMessage", Is, "exceptionMessage"),
        ("withRetriesLeft", Lacks, "_exhausted"),
        ("noRetriesLeft", Has, "_exhausted"),
        ("executable", Has, "_executable"),
        ("dueDates_gt", After, "dueDate"),
        ("dueDates_lt", Before, "dueDate"),
        ("createTimes_gt", After, "createTime"),
        ("createTimes_lt", Before, "createTime"),
        ("timers", Has, "_isTimer"),
        ("messages", Lacks, "_isTimer"),
        ("active", Lacks, "suspended"),
        ("suspended", Has, "suspended"),
        ("priorityHigherThanOrEquals", AtLeast, "priority"),
        ("priorityLowerThanOrEquals", AtMost, "priority"),
    ],
    sort_keys: &[
        ("jobId", "id"),
        ("processInstanceId", "processInstanceId"),
        ("processDefinitionKey", "processDefinitionKey"),
        ("jobPriority", "priority"),
        ("jobRetries", "retries"),
        ("jobDueDate", "dueDate"),
    ],
};

const INCIDENT_FIELDS: Fields = Fields {
    filters: &[
        ("incidentId", Is, "id"),
        ("incidentType", Is, "incidentType"),
        ("incidentMessage", Is, "incidentMessage"),
        ("incidentMessageLike", Like, "incidentMessage"),
        ("incidentTimestampAfter", After, "incidentTimestamp"),
        ("incidentTimestampBefore", Before, "incidentTimestamp"),
        ("processInstanceId", Is, "processInstanceId"),
        ("executionId", Is, "executionId"),
        ("processDefinitionId", Is, "processDefinitionId"),
        ("processDefinitionKeyIn", Is, "processDefinitionKey"),
        ("activityId", Is, "activityId"),
        ("failedActivityId", Is, "failedActivityId"),
        ("configuration", Is, "configuration"),
    ],
    sort_keys: &[
        ("incidentId", "id"),
        ("incidentTimestamp", "incidentTimestamp"),
        ("activityId", "activityId"),
    ],
};

pub fn register(routes: &mut Routes) {
    routes.at("/job", Who::READERS, Cost::Expensive, get(list_jobs).post(list_jobs));
    routes.at("/job/count", Who::READERS, Cost::Expensive, get(list_jobs).post(list_jobs));
    routes.at("/job/{id}", Who::READERS, Cost::Lookup, get(read_job));
    routes.at("/job/{id}/stacktrace", Who::READERS, Cost::Lookup, get(read_stacktrace));
    routes.at("/job/{id}/retries", Who::OPERATORS, Cost::Command, put(set_retries));
    routes.at("/incident", Who::READERS, Cost::Expensive, get(list_incidents));
    routes.at("/incident/count", Who::READERS, Cost::Expensive, get(list_incidents));
}

/// Adds the fields that external tasks, jobs and incidents share, unless `own` has them.
pub fn with_shared_fields(FoundWork { instance, definition, work, .. }: &FoundWork, mut own: Value) -> Value {
    for (name, value) in [
        ("id", json!(InnerId::new(instance.0, work.id))),
        ("processInstanceId", json!(instance.to_string())),
        ("executionId", json!(work.execution)),
        ("processDefinitionId", json!(definition_id(definition))),
        ("processDefinitionKey", json!(definition.process.key)),
        ("tenantId", json!(tenant_id(&definition.tenant))),
        ("suspended", json!(work.is_suspended)),
        ("priority", json!(work.priority)),
        ("createTime", json!(work.created_at.map(time))),
    ] {
        if own.get(name).is_none() {
            own[name] = value;
        }
    }
    own
}

fn attempts_left(work: &Work) -> u32 {
    work.attempts_left.unwrap_or(u32::MAX).min(MAX_RETRIES)
}

/// Once an incident has been retried through `/v1`, a worker starts its count anew.
pub fn retries_left(FoundWork { work, .. }: &FoundWork) -> Option<u32> {
    (work.has_counted_attempts || work.incident.is_some()).then(|| attempts_left(work))
}

/// Answers a list of jobs, external tasks or incidents. `item` describes one, or leaves it out.
pub async fn list_work(
    ctx: &Context,
    params: Params,
    fields: &Fields,
    scope: WorkScope,
    item: impl Fn(&FoundWork) -> Option<Value>,
) -> Result<Json<Value>> {
    let instance = params.get("processInstanceId").map(lenient_instance_id);
    let (scope, mut list) = (WorkScope { instance, ..scope }, ListFilter::new(&ctx.caller, params, fields)?);
    let mut next = Some(InstanceId(0));
    while let Some(after) = list.next_page(next)? {
        let found;
        (found, next) = ctx.repository.list_work(&ctx.caller.tenant, &scope, after).await?;
        list.offer(found.iter().map(&item));
    }
    list.answer()
}

fn describe_job(found: &FoundWork, now: Timestamp) -> Value {
    let (work, message) = (&found.work, found.work.error());
    let is_due = work.due_at.is_none_or(|due| due <= now);
    let own = json!({
        "jobDefinitionId": null,
        "dueDate": work.due_at.map(time),
        "retries": attempts_left(work),
        "exceptionMessage": message,
        "failedActivityId": message.map(|_| &work.element_id),
        "_activityId": work.element_id,
        "_exhausted": work.incident.is_some(),
        "_executable": is_due && work.incident.is_none() && !work.is_suspended,
        "_isTimer": work.job_type.is_none() && work.due_at.is_some(),
    });
    with_shared_fields(found, own)
}

async fn read_job(ctx: Context, PathId(id): PathId<InnerId>) -> Result<Json<Value>> {
    Ok(Json(without_hidden_fields(describe_job(&ctx.job(id.job()).await?, Timestamp::now()))))
}

/// The details that an external worker gave, or else the error's message.
async fn read_stacktrace(ctx: Context, PathId(id): PathId<InnerId>) -> Result<Response> {
    let FoundWork { work, .. } = ctx.job(id.job()).await?;
    let text = work.failure.as_ref().and_then(|failure| failure.details.as_deref()).or(work.error());
    Ok(text.map_or(StatusCode::NO_CONTENT.into_response(), |text| text.to_owned().into_response()))
}

async fn list_jobs(ctx: Context, params: Params) -> Result<Json<Value>> {
    let now = Timestamp::now();
    let item = |found: &FoundWork| Some(describe_job(found, now));
    let scope = WorkScope { with_jobs: true, with_timers: true, ..WorkScope::default() };
    list_work(&ctx, params, &JOB_FIELDS, scope, item).await
}

async fn list_incidents(ctx: Context, params: Params) -> Result<Json<Value>> {
    let is_external = ctx.external_task_test().await?;
    let item = |found: &FoundWork| {
        let incident = found.work.incident.as_ref()?;
        let id = InnerId::new(found.instance.0, incident.id.0);
        let own = json!({
            "id": id,
            "causeIncidentId": id,
            "rootCauseIncidentId": id,
            "incidentType": if is_external(found) { "failedExternalTask" } else { "failedJob" },
            "incidentMessage": incident.message,
            "incidentTimestamp": time(incident.created_at),
            "activityId": incident.element_id,
            "failedActivityId": incident.element_id,
            "configuration": InnerId::new(found.instance.0, found.work.id),
            "jobDefinitionId": null,
        });
        Some(with_shared_fields(found, own))
    };
    list_work(&ctx, params, &INCIDENT_FIELDS, WorkScope::default(), item).await
}

#[derive(Deserialize)]
pub struct Retries {
    retries: WholeNumber,
}

pub async fn set_retries(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    Body { content, key }: Body<Retries>,
) -> Result<StatusCode> {
    ctx.set_job_retries(id.job(), content.retries.retries()?, key).await?;
    Ok(StatusCode::NO_CONTENT)
}
