//! Jobs that are waiting for a worker or for their next attempt, or are on a worker.

use axum::Json;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{JobId, Work};
use weir_protocol::answer::{self, Fields};
use weir_runtime::use_cases::Context;
use weir_store::jobs as stored;
use weir_store::jobs::{JobFilter, JobRow};
use weir_store::paging::Page;

use super::paging::{List, Listing, NoFields, PageParams};
use crate::app::Routes;
use crate::http::{Answer, Body, Cost, Id, InnerId, Name, PathId, Problem, Time, Who};

const MAX_COUNTED: i64 = 10_000;

pub fn register(routes: &mut Routes) {
    routes.add(Who::JOB_READERS, Cost::Expensive, routes!(list_jobs));
    routes.add(Who::JOB_READERS, Cost::Expensive, routes!(list_unserved));
    routes.add(Who::WORKERS, Cost::Command, routes!(answer_job));
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Job {
    id: InnerId,
    instance_id: Id,
    element_id: String,
    r#type: String,
    /// Counts from 1. For a job that is `waiting`, the attempt that it waits for.
    attempt: u32,
    #[serde(flatten)]
    attempts: Attempts,
    state: JobState,
    /// When it became ready, or will. For a job that is `pending`, when its time is up.
    ready_at: Time,
    /// The external worker that has locked it.
    worker: Option<String>,
    locked_until: Option<Time>,
}

/// How a job's attempts have gone, and what is left of them.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempts {
    /// Before a failure is an incident, with the one that is running or comes next. Null if the
    /// retry cycle has no end.
    attempts_left: Option<u32>,
    /// Why the last attempt failed.
    error: Option<String>,
    /// Null once the next attempt is ready or running.
    next_attempt_at: Option<Time>,
}

impl From<&Work> for Attempts {
    fn from(work: &Work) -> Self {
        Self {
            attempts_left: work.attempts_left,
            error: work.error().map(str::to_owned),
            next_attempt_at: work.due_at.filter(|due| *due > Timestamp::now()).map(Time),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum JobState {
    /// On no node yet.
    Ready,
    /// Queued or running on a node.
    Placed,
    /// An external worker has it, or has put off its next attempt.
    Locked,
    /// Pauses before its next attempt, after a failure or while its handler waits for another system.
    Waiting,
    /// Its handler has said that the answer comes later.
    Pending,
}

impl From<JobRow> for Job {
    fn from(row: JobRow) -> Self {
        let is_locked = row.state == stored::JobState::Locked;
        let mut attempts = row.work.as_ref().map(Attempts::from).unwrap_or_default();
        attempts.next_attempt_at = match row.state {
            stored::JobState::Waiting => Some(Time(row.ready_at)),
            _ => attempts.next_attempt_at.filter(|_| is_locked),
        };
        Self {
            id: InnerId::new(row.instance.0, row.id),
            instance_id: Id(row.instance.0),
            element_id: row.element_id,
            r#type: row.job_type,
            attempt: row.attempt,
            attempts,
            state: match row.state {
                stored::JobState::Ready => JobState::Ready,
                stored::JobState::Placed => JobState::Placed,
                stored::JobState::Locked => JobState::Locked,
                stored::JobState::Waiting => JobState::Waiting,
                stored::JobState::Pending => JobState::Pending,
            },
            worker: row.worker.filter(|_| is_locked),
            locked_until: row.locked_until.filter(|_| is_locked).map(Time),
            ready_at: Time(row.ready_at),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    instance_id: Option<Id>,
    r#type: Option<Name>,
    #[param(inline)]
    state: Option<JobState>,
}

/// Lists unfinished jobs, those of the oldest instance first.
#[utoipa::path(get, path = "/jobs", params(Filter, PageParams), responses((status = OK, body = List<Job>)))]
async fn list_jobs(ctx: Context, Listing(filter, paging): Listing<Filter>) -> Answer<List<Job>> {
    let filter = JobFilter {
        instance: filter.instance_id.map(Id::instance),
        job_type: filter.r#type.map(String::from),
        state: filter.state.map(|state| match state {
            JobState::Ready => stored::JobState::Ready,
            JobState::Placed => stored::JobState::Placed,
            JobState::Locked => stored::JobState::Locked,
            JobState::Waiting => stored::JobState::Waiting,
            JobState::Pending => stored::JobState::Pending,
        }),
    };
    Ok(Json(List::of(ctx.list_jobs(&filter, paging).await?)))
}

#[derive(Serialize, ToSchema)]
struct Answered {
    id: InnerId,
    attempt: u32,
}

/// Ends an attempt that is pending. The body is a handler's answer, with the number of the attempt added as
/// `attempt`. So it may have `variables`, `result`, `bpmnError`, `failure` or `pending`.
#[utoipa::path(
    post, path = "/jobs/{id}/answer", params(("id" = String, Path)), request_body = Object,
    responses((status = OK, body = Answered)),
)]
async fn answer_job(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    Body { content, key }: Body<Box<RawValue>>,
) -> Answer<Answered> {
    let mut fields = Fields::of(content.get().as_bytes()).map_err(Problem::invalid)?;
    let attempt = fields.take("attempt").map_err(Problem::invalid)?;
    let attempt =
        attempt.ok_or_else(|| Problem::invalid("expected `attempt`, with the number that the job had"))?;
    let outcome = answer::read(fields).map_err(Problem::invalid)?;
    ctx.answer_job((id.instance, JobId(id.number)), attempt, outcome, key).await?;
    Ok(Json(Answered { id, attempt }))
}

#[derive(Serialize, ToSchema)]
struct UnservedType {
    r#type: String,
    /// Counted up to 10,000.
    jobs: i64,
    /// When the oldest of them became ready.
    since: Time,
}

/// Lists the types of which jobs wait and that no active node serves, the most waiting first.
#[utoipa::path(get, path = "/jobs/unserved", params(PageParams), responses((status = OK, body = List<UnservedType>)))]
async fn list_unserved(
    ctx: Context,
    Listing(NoFields {}, paging): Listing<NoFields>,
) -> Answer<List<UnservedType>> {
    let (queues, served) = (ctx.store.ready_queues().await?, ctx.store.types_with_workers().await?);
    let own = queues.0.into_keys().filter(|queue| queue.tenant == ctx.caller.tenant);
    let types: Vec<_> = own.map(|queue| queue.job_type).filter(|name| !served.matches(name)).collect();
    let rows = ctx.store.ready_jobs_of(&ctx.caller.tenant, &types, MAX_COUNTED).await?.into_iter();
    let rows = rows.map(|row| UnservedType { r#type: row.job_type, jobs: row.jobs, since: Time(row.since) });
    Ok(Json(List::of(Page::of_all(rows.collect(), paging))))
}
