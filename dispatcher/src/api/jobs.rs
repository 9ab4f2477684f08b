//! Jobs that are waiting for a worker, or are on one.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_store::external::EXTERNAL_NODE;
use weir_store::query::{JobRow, Page};

use super::ids::{Id, InnerId};
use super::paging::{Listing, NoFields, PageParams};
use super::{AppState, Caller, List, Name, Problem, Routes, Time, Who};
use crate::served::Served;

const MOST_COUNTED: i64 = 10_000;

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::JOB_READERS, routes!(list_jobs))
        .open_to(Who::JOB_READERS, routes!(list_unserved))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Job {
    id: InnerId,
    instance_id: Id,
    element_id: String,
    r#type: String,
    attempt: i32,
    state: JobState,
    ready_at: Time,
    /// The external worker that has locked it.
    worker: Option<String>,
    locked_until: Option<Time>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum JobState {
    /// On no node yet.
    Ready,
    /// Queued or running on a node.
    Placed,
    /// An external worker has it, or has put off its next attempt.
    Locked,
}

impl From<JobRow> for Job {
    fn from(row: JobRow) -> Self {
        let is_locked = row.node_id == Some(EXTERNAL_NODE);
        Self {
            id: InnerId::new(row.instance_id, row.id),
            instance_id: Id(row.instance_id),
            element_id: row.element_id,
            r#type: row.job_type,
            attempt: row.attempt,
            state: match row.node_id {
                None => JobState::Ready,
                Some(EXTERNAL_NODE) => JobState::Locked,
                Some(_) => JobState::Placed,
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
}

/// Lists unfinished jobs, those of the oldest instance first.
#[utoipa::path(get, path = "/jobs", params(Filter, PageParams), responses((status = OK, body = List<Job>)))]
async fn list_jobs(
    State(app): AppState,
    caller: Caller,
    Listing(filter, paging): Listing<Filter>,
) -> Result<Json<List<Job>>, Problem> {
    let (instance, job_type) = (filter.instance_id.map(Id::instance), filter.r#type.map(String::from));
    Ok(Json(List::of(app.store.list_jobs(&caller.tenant, instance, job_type.as_deref(), paging).await?)))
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
    State(app): AppState,
    caller: Caller,
    Listing(NoFields {}, paging): Listing<NoFields>,
) -> Result<Json<List<UnservedType>>, Problem> {
    let (queues, served) = (app.store.ready_queues().await?, Served::now(&app.store).await?);
    let own = queues.into_iter().filter(|(queue, _)| queue.tenant == caller.tenant.0);
    let types: Vec<_> = own.map(|(queue, _)| queue.job_type).filter(|name| !served.covers(name)).collect();
    let rows = app.store.ready_jobs_of(&caller.tenant, &types, MOST_COUNTED).await?.into_iter();
    let rows = rows.map(|row| UnservedType { r#type: row.job_type, jobs: row.jobs, since: Time(row.since) });
    Ok(Json(List::of(Page::of_all(rows.collect(), paging))))
}
