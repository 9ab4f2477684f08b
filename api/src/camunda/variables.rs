//! The variables of process instances and of user tasks.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use serde::Deserialize;
use weir_engine::{Command, InstanceId, Variables};
use weir_runtime::NotCommitted;
use weir_store::{CommitError, IdempotencyKey, Refusal};

use super::Routes;
use super::instances::running;
use super::params::Params;
use super::typed::{Shown, Typed, TypedMap, show, show_all};
use super::wire::Text;
use crate::access::only;
use crate::ids::{Id, InnerId, PathId};
use crate::values::null_as_default;
use crate::{App, AppState, Body, Caller, Problem, Who};

pub fn routes() -> Routes {
    Router::new()
        .route("/process-instance/{id}/variables", only(Who::TASK_READERS, get(read_all)))
        .route("/process-instance/{id}/variables", only(Who::VARIABLE_WRITERS, post(modify)))
        .route("/process-instance/{id}/variables/{name}", only(Who::TASK_READERS, get(read_one)))
        .route(
            "/process-instance/{id}/variables/{name}",
            only(Who::PRODUCERS, put(put_one).delete(delete_one)),
        )
        .route("/task/{id}/variables", only(Who::TASK_READERS, get(read_task_variables)))
}

type All = Result<Json<BTreeMap<String, Shown>>, Problem>;
pub(super) type Named = Path<(String, String)>;

pub(super) fn instance(id: &str) -> Result<InstanceId, Problem> {
    let unknown =
        |_| Problem::not_found("unknown_instance", format!("{id:?} is not the id of a process instance"));
    id.parse().map(Id::instance).map_err(unknown)
}

pub(super) async fn find(
    app: &App,
    caller: &Caller,
    Path((id, name)): Named,
) -> Result<weir_engine::Json, Problem> {
    let value = running(app, caller, instance(&id)?).await?.view.variables.remove(&name);
    value.ok_or_else(|| unknown_variable(&name))
}

pub(super) fn unknown_variable(name: &str) -> Problem {
    Problem::not_found(
        "unknown_variable",
        format!("process instance variable with name {name} does not exist"),
    )
}

pub(super) fn no_lock() -> Problem {
    Problem::forbidden(
        "no_lock",
        "a worker reaches variables only where its token's user holds the lock of an external task",
    )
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    /// Camunda's Java client sends it.
    worker_id: Option<Text>,
    #[serde(default)]
    modifications: TypedMap,
    #[serde(default, deserialize_with = "null_as_default")]
    deletions: Vec<String>,
}

type Done = Result<StatusCode, Problem>;

async fn modify(State(app): AppState, caller: Caller, PathId(id): PathId<Id>, body: Body<Patch>) -> Done {
    let Patch { worker_id, modifications: TypedMap(variables), deletions: removed } = body.content;
    if !caller.is_limited_to_own_locks() {
        return edit(&app, &caller, id.instance(), variables, removed, body.key).await;
    }
    let request = caller.command(id.instance(), Command::EditVariables { variables, removed }, None);
    match app
        .commits
        .commit(&caller.tenant, request.while_locked_by(caller.user.clone(), Text::filled(worker_id)))
        .await
    {
        Err(NotCommitted::Failed(CommitError::Refused(Refusal::Stale | Refusal::UnknownInstance(_)))) => {
            Err(no_lock())
        }
        reply => Ok(reply.map(|_| StatusCode::NO_CONTENT)?),
    }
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
    app.commits
        .commit(&caller.tenant, caller.command(instance, Command::EditVariables { variables, removed }, key))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
