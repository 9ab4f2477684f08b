//! Counts and durations of processes and their elements.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_dispatcher::served::Served;
use weir_store::query::{Page, ProcessRow, WaitKind};

use super::definitions::{Definition, unknown_definition};
use super::ids::{Id, PathId};
use super::paging::{Listing, NoFields, PageParams};
use super::{AppState, Caller, List, Problem, Routes, Who};

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::READERS, routes!(list_processes))
        .open_to(Who::READERS, routes!(get_statistics))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Process {
    latest: Definition,
    /// Active and suspended instances, of all versions.
    running: i64,
    /// For the versions that have any.
    #[schema(value_type = BTreeMap<String, i64>)]
    running_by_version: BTreeMap<i32, i64>,
    incidents: i64,
}

impl From<ProcessRow> for Process {
    fn from(ProcessRow { latest, running, incidents }: ProcessRow) -> Self {
        Self {
            latest: latest.into(),
            running: running.values().sum(),
            running_by_version: running,
            incidents,
        }
    }
}

/// Lists each process once, by key. It counts every running instance, so call it sparingly.
#[utoipa::path(get, path = "/processes", params(PageParams), responses((status = OK, body = List<Process>)))]
async fn list_processes(
    State(app): AppState,
    caller: Caller,
    Listing(NoFields {}, paging): Listing<NoFields>,
) -> Result<Json<List<Process>>, Problem> {
    Ok(Json(List::of(Page::of_all(app.store.processes(&caller.tenant).await?, paging))))
}

#[derive(Serialize, ToSchema)]
struct Statistics {
    /// By element id. An element of which there is nothing to say is left out.
    elements: BTreeMap<String, ElementStatistics>,
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ElementStatistics {
    /// How many wait here now for anything, each iteration of a loop counted.
    waiting: i64,
    /// Those of them that are incidents.
    incidents: i64,
    /// Those of them that are jobs that no active node serves.
    unserved: i64,
    /// Counting stopped after 10,000 of a kind, so there may be more.
    truncated: bool,
    durations: Option<Durations>,
}

/// Of the completed visits in up to 1,500 recent instances.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Durations {
    visits: i64,
    median_ms: f64,
    p95_ms: f64,
}

/// What waits at each element of one version, and how long its visits have lately taken.
#[utoipa::path(
    get, path = "/definitions/{id}/statistics", params(("id" = String, Path)),
    responses((status = OK, body = Statistics)),
)]
async fn get_statistics(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
) -> Result<Json<Statistics>, Problem> {
    let found = app.store.statistics(&caller.tenant, id.0).await?.ok_or_else(unknown_definition)?;
    let served = Served::now(&app.store).await?;
    let mut elements = BTreeMap::<String, ElementStatistics>::new();
    for waits in found.waits {
        let element = elements.entry(waits.element_id).or_default();
        element.truncated |= waits.truncated;
        match waits.kind {
            // An incident is also among the element's other waits.
            WaitKind::Incident => element.incidents += waits.count,
            WaitKind::ReadyJob(job_type) if !served.covers(&job_type) => {
                element.waiting += waits.count;
                element.unserved += waits.count;
            }
            WaitKind::ReadyJob(_) | WaitKind::Other => element.waiting += waits.count,
        }
    }
    for row in found.durations {
        elements.entry(row.element_id).or_default().durations =
            Some(Durations { visits: row.visits, median_ms: row.median_ms, p95_ms: row.p95_ms });
    }
    Ok(Json(Statistics { elements }))
}
