//! Deployed versions of processes.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_store::query::DefinitionRow;

use super::ids::{Id, PathId};
use super::paging::{Listing, PageParams};
use super::{AppState, Caller, List, Name, Problem, Routes, Time, Who};

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::READERS, routes!(list_definitions))
        .open_to(Who::READERS, routes!(export_definition))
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
    State(app): AppState,
    caller: Caller,
    Listing(filter, paging): Listing<Filter>,
) -> Result<Json<List<Definition>>, Problem> {
    let key = filter.key.map(String::from);
    Ok(Json(List::of(app.store.list_definitions(&caller.tenant, key.as_deref(), paging).await?)))
}

pub fn unknown_definition() -> Problem {
    Problem::not_found("unknown_definition", "no definition has this id")
}

/// The file that the definition came from, byte for byte.
#[utoipa::path(
    get, path = "/definitions/{id}/xml", params(("id" = String, Path)),
    responses((status = OK, body = String, content_type = "application/xml")),
)]
async fn export_definition(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
) -> Result<impl IntoResponse, Problem> {
    let file = app.store.export(&caller.tenant, id.0).await?;
    let file = file.ok_or_else(unknown_definition)?;
    // A browser would run the scripts of XHTML elements in a file that it displays.
    Ok(([(header::CONTENT_TYPE, "application/xml"), (header::CONTENT_DISPOSITION, "attachment")], file))
}
