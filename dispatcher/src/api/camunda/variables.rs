//! The variables of process instances and of user tasks.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use serde::Deserialize;
use weir_engine::{Command, InstanceId, Variables};
use weir_store::IdempotencyKey;

use super::Routes;
use super::errors::invalid;
use super::instances::running;
use super::params::Params;
use super::typed::{Shown, Typed, TypedMap, binary, show, show_all};
use crate::api::access::only;
use crate::api::ids::{Id, InnerId, PathId};
use crate::api::values::null_as_default;
use crate::api::{App, AppState, Body, Caller, Problem, Who};

pub fn routes() -> Routes {
    Router::new()
        .route("/process-instance/{id}/variables", only(Who::TASK_READERS, get(read_all)))
        .route("/process-instance/{id}/variables", only(Who::PRODUCERS, post(modify)))
        .route("/process-instance/{id}/variables/{name}", only(Who::TASK_READERS, get(read_one)))
        .route(
            "/process-instance/{id}/variables/{name}",
            only(Who::PRODUCERS, put(put_one).delete(delete_one)),
        )
        // A fetch leaves out the content of files, so workers download it.
        .route("/process-instance/{id}/variables/{name}/data", only(Who::EVERY_ROLE, get(download)))
        .route("/execution/{id}/localVariables/{name}/data", only(Who::EVERY_ROLE, get(download)))
        .route("/task/{id}/variables", only(Who::TASK_READERS, get(read_task_variables)))
}

type All = Result<Json<BTreeMap<String, Shown>>, Problem>;
type Named = Path<(String, String)>;

fn instance(id: &str) -> Result<InstanceId, Problem> {
    let unknown =
        |_| Problem::not_found("unknown_instance", format!("{id:?} is not the id of a process instance"));
    id.parse().map(Id::instance).map_err(unknown)
}

async fn find(app: &App, caller: &Caller, Path((id, name)): Named) -> Result<weir_engine::Json, Problem> {
    let value = running(app, caller, instance(&id)?).await?.view.variables.remove(&name);
    value.ok_or_else(|| {
        Problem::not_found(
            "unknown_variable",
            format!("process instance variable with name {name} does not exist"),
        )
    })
}

async fn read_all(State(app): AppState, caller: Caller, PathId(id): PathId<Id>, mut params: Params) -> All {
    let variables = running(&app, &caller, id.instance()).await?.view.variables;
    Ok(Json(show_all(&variables, params.take_flag("deserializeValues", true)?)))
}

async fn read_one(
    State(app): AppState,
    caller: Caller,
    named: Named,
    mut params: Params,
) -> Result<Json<Shown>, Problem> {
    Ok(Json(show(&find(&app, &caller, named).await?, params.take_flag("deserializeValue", true)?)))
}

async fn read_task_variables(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    mut params: Params,
) -> All {
    Ok(Json(show_all(&app.task_variables(&caller, id).await?, params.take_flag("deserializeValues", true)?)))
}

async fn download(State(app): AppState, caller: Caller, named: Named) -> Result<Response, Problem> {
    let (content, file) = binary(&find(&app, &caller, named).await?)
        .ok_or_else(|| invalid("the variable is not binary: it is neither a File nor Bytes"))?;
    // A browser must save a file, whatever its type, instead of running its scripts.
    let headers = [
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "sandbox"),
    ];
    let mut response = (headers, content).into_response();
    if let Some(file) = file {
        let charset = file.encoding.map(|encoding| format!("; charset={encoding}")).unwrap_or_default();
        let name: String = form_urlencoded::byte_serialize(file.filename.as_bytes()).collect();
        let name = name.replace('+', "%20").replace('*', "%2A");
        for (header, text) in [
            (header::CONTENT_TYPE, file.mime_type.map(|media_type| media_type + &charset)),
            (
                header::CONTENT_DISPOSITION,
                Some(format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}")),
            ),
        ] {
            if let Some(value) = text.and_then(|text| HeaderValue::try_from(text).ok()) {
                response.headers_mut().insert(header, value);
            }
        }
    }
    Ok(response)
}

#[derive(Deserialize)]
struct Patch {
    #[serde(default)]
    modifications: TypedMap,
    #[serde(default, deserialize_with = "null_as_default")]
    deletions: Vec<String>,
}

type Done = Result<StatusCode, Problem>;

async fn modify(State(app): AppState, caller: Caller, PathId(id): PathId<Id>, body: Body<Patch>) -> Done {
    edit(&app, &caller, id.instance(), body.content.modifications.0, body.content.deletions, body.key).await
}

async fn put_one(State(app): AppState, caller: Caller, Path((id, name)): Named, body: Body<Typed>) -> Done {
    edit(&app, &caller, instance(&id)?, Variables::from([(name, body.content.0)]), Vec::new(), body.key).await
}

async fn delete_one(State(app): AppState, caller: Caller, Path((id, name)): Named) -> Done {
    edit(&app, &caller, instance(&id)?, Variables::new(), vec![name], None).await
}

async fn edit(
    app: &App,
    caller: &Caller,
    instance: InstanceId,
    variables: Variables,
    removed: Vec<String>,
    key: Option<IdempotencyKey>,
) -> Done {
    app.commits.commit(caller.command(instance, Command::EditVariables { variables, removed }, key)).await?;
    Ok(StatusCode::NO_CONTENT)
}
