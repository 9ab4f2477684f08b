//! Deployed versions of processes, with counts and durations of their elements.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_runtime::use_cases::Context;
use weir_store::definitions::{DefinitionRow, ProcessRow, WaitKind};
use weir_store::paging::Page;

use super::paging::{List, Listing, NoFields, PageParams};
use crate::app::Routes;
use crate::http::{Answer, Cost, Id, Name, PathId, Problem, Time, Who};

pub fn register(routes: &mut Routes) {
    routes.add(Who::READERS, Cost::Expensive, routes!(list_definitions));
    routes.add(Who::READERS, Cost::Lookup, routes!(export_definition));
    routes.add(Who::READERS, Cost::Expensive, routes!(list_processes));
    routes.add(Who::READERS, Cost::Expensive, routes!(get_statistics));
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Definition {
    id: Id,
    key: String,
    version: i32,
    name: Option<String>,
    version_tag: Option<String>,
    /// In days.
    history_time_to_live: Option<i64>,
    deployment_id: Id,
    deployed_at: Time,
}

impl From<DefinitionRow> for Definition {
    fn from(row: DefinitionRow) -> Self {
        Self {
            id: Id(row.id.into()),
            key: row.key,
            version: row.version,
            name: row.name,
            version_tag: row.version_tag,
            history_time_to_live: row.history_ttl_days,
            deployment_id: Id(row.deployment_id),
            deployed_at: Time(row.deployed_at),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Filter {
    key: Option<Name>,
}

/// Lists every version, oldest first.
#[utoipa::path(get, path = "/definitions", params(Filter, PageParams), responses((status = OK, body = List<Definition>)))]
async fn list_definitions(
    ctx: Context,
    Listing(filter, paging): Listing<Filter>,
) -> Answer<List<Definition>> {
    let key = filter.key.map(String::from);
    Ok(Json(List::of(ctx.store.list_definitions(&ctx.caller.tenant, key.as_deref(), paging).await?)))
}

fn unknown_definition() -> Problem {
    Problem::not_found("unknown_definition", "no definition has this id")
}

/// The file that the definition came from, byte for byte.
#[utoipa::path(
    get, path = "/definitions/{id}/xml", params(("id" = String, Path)),
    responses((status = OK, body = String, content_type = "application/xml")),
)]
async fn export_definition(ctx: Context, PathId(id): PathId<Id>) -> Result<impl IntoResponse, Problem> {
    let file = ctx.store.export(&ctx.caller.tenant, id.0).await?;
    let file = file.ok_or_else(unknown_definition)?;
    // A browser would run the scripts of XHTML elements in a file that it displays.
    Ok(([(header::CONTENT_TYPE, "application/xml"), (header::CONTENT_DISPOSITION, "attachment")], file))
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
    ctx: Context,
    Listing(NoFields {}, paging): Listing<NoFields>,
) -> Answer<List<Process>> {
    Ok(Json(List::of(Page::of_all(ctx.store.processes(&ctx.caller.tenant).await?, paging))))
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
async fn get_statistics(ctx: Context, PathId(id): PathId<Id>) -> Answer<Statistics> {
    let found = ctx.repository.statistics(&ctx.caller.tenant, id.0).await?.ok_or_else(unknown_definition)?;
    let served = ctx.store.types_with_workers().await?;
    let mut elements = BTreeMap::<String, ElementStatistics>::new();
    for waits in found.waits {
        let element = elements.entry(waits.element_id).or_default();
        element.truncated |= waits.truncated;
        match waits.kind {
            // An incident is also among the element's other waits.
            WaitKind::Incident => element.incidents += waits.count,
            WaitKind::ReadyJob(job_type) if !served.matches(&job_type) => {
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
