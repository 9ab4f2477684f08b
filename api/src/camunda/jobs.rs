//! Jobs and incidents. Camunda's jobs are Weir's jobs and timers, and whatever else has an incident.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, put};
use axum::{Json, Router};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::{Command, InstanceId, Work};
use weir_store::external::{FoundWork, WorkScope};

use super::Routes;
use super::external_tasks::externals;
use super::params::Params;
use super::sieve::{Fields, Sieve, Test::*, shown};
use super::wire::{Whole, definition_id, tenant_id, time};
use crate::access::only;
use crate::ids::{InnerId, PathId};
use crate::{App, AppState, Body, Caller, Problem, Who};

/// Camunda's clients hold retries in an `int`, so this stands for a cycle without end.
const MOST_RETRIES: u32 = i32::MAX.cast_unsigned();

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

pub fn routes() -> Routes {
    Router::new()
        .route("/job", only(Who::READERS, get(list_jobs).post(list_jobs)))
        .route("/job/count", only(Who::READERS, get(list_jobs).post(list_jobs)))
        .route("/job/{id}", only(Who::READERS, get(read_job)))
        .route("/job/{id}/stacktrace", only(Who::READERS, get(read_stacktrace)))
        .route("/job/{id}/retries", only(Who::OPERATORS, put(set_retries)))
        .route("/incident", only(Who::READERS, get(list_incidents)))
        .route("/incident/count", only(Who::READERS, get(list_incidents)))
}

/// Adds the fields that external tasks, jobs and incidents share, unless `own` has them.
pub fn about(FoundWork { instance, definition, work, .. }: &FoundWork, mut own: Value) -> Value {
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
    work.attempts_left.unwrap_or(u32::MAX).min(MOST_RETRIES)
}

/// Once an incident has been retried through `/v1`, a worker starts its count anew.
pub fn retries_left(FoundWork { work, .. }: &FoundWork) -> Option<u32> {
    (work.has_counted_attempts || work.incident.is_some()).then(|| attempts_left(work))
}

pub async fn sift(
    app: &App,
    caller: &Caller,
    params: Params,
    fields: &Fields,
    scope: WorkScope,
    item: impl Fn(&FoundWork) -> Option<Value>,
) -> Result<Json<Value>, Problem> {
    let instance = params.get("processInstanceId").map(|id| InstanceId(id.parse().unwrap_or_default()));
    let (scope, mut sieve) = (WorkScope { instance, ..scope }, Sieve::new(caller, params, fields)?);
    let mut next = Some(InstanceId(0));
    while let Some(after) = next
        && sieve.wants_more()?
    {
        let found;
        (found, next) = app.store.list_work(&caller.tenant, &scope, after).await?;
        sieve.offer(found.iter().map(&item));
    }
    sieve.answer()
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
    about(found, own)
}

async fn find_job(app: &App, caller: &Caller, id: InnerId) -> Result<FoundWork, Problem> {
    app.store.find_work(&caller.tenant, id.instance, id.number).await?.ok_or_else(|| {
        let detail = format!("Job with id {}-{} does not exist", id.instance, id.number);
        Problem::not_found("unknown_job", detail)
    })
}

async fn read_job(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Json<Value>, Problem> {
    Ok(Json(shown(describe_job(&find_job(&app, &caller, id).await?, Timestamp::now()))))
}

/// The details that an external worker gave, or else the error's message.
async fn read_stacktrace(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
) -> Result<Response, Problem> {
    let FoundWork { work, .. } = find_job(&app, &caller, id).await?;
    let text = work.failure.as_ref().and_then(|failure| failure.details.as_deref()).or(work.error());
    Ok(text.map_or(StatusCode::NO_CONTENT.into_response(), |text| text.to_owned().into_response()))
}

async fn list_jobs(State(app): AppState, caller: Caller, params: Params) -> Result<Json<Value>, Problem> {
    let now = Timestamp::now();
    let item = |found: &FoundWork| Some(describe_job(found, now));
    let scope = WorkScope { with_jobs: true, with_timers: true, ..WorkScope::default() };
    sift(&app, &caller, params, &JOB_FIELDS, scope, item).await
}

async fn list_incidents(
    State(app): AppState,
    caller: Caller,
    params: Params,
) -> Result<Json<Value>, Problem> {
    let is_external = externals(&app).await?;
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
        Some(about(found, own))
    };
    sift(&app, &caller, params, &INCIDENT_FIELDS, WorkScope::default(), item).await
}

#[derive(Deserialize)]
pub struct Retries {
    retries: Whole,
}

pub async fn set_retries(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Body { content, key }: Body<Retries>,
) -> Result<StatusCode, Problem> {
    let command = Command::SetRetries { work: id.number, retries: content.retries.retries()? };
    app.commits.commit(&caller.tenant, caller.command(id.instance, command, key)).await?;
    Ok(StatusCode::NO_CONTENT)
}
