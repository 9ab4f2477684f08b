//! What people call an instance's elements. Task users may know this much of a model.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::ids::{Id, PathId};
use super::{AppState, Caller, Problem, Routes, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::TASK_READERS, routes!(get_names))
}

#[derive(Serialize, ToSchema)]
struct Names {
    process: Option<String>,
    /// By element id, for those that have a name.
    elements: BTreeMap<String, String>,
}

/// The names of an instance's process and its elements, as the model spells them.
#[utoipa::path(get, path = "/instances/{id}/names", params(("id" = String, Path)), responses((status = OK, body = Names)))]
async fn get_names(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
) -> Result<Json<Names>, Problem> {
    app.check_may_read(&caller, id.instance()).await?;
    let definition = app.read(&caller, id.instance()).await?.definition;
    let elements = definition.process.elements.iter();
    let elements =
        elements.filter_map(|element| Some((element.id.to_string(), element.name.clone()?))).collect();
    Ok(Json(Names { process: definition.process.name.clone(), elements }))
}
