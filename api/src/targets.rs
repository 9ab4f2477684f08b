//! The legal moves of an instance.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::TaskId;

use super::ids::{Id, InnerId, PathId};
use super::{AppState, Caller, Name, Problem, Query, Routes, Who, acting};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::READERS, routes!(list_targets))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Source {
    /// Only the moves from this element.
    from: Option<Name>,
    task_id: Option<InnerId>,
}

/// All names are element ids.
#[derive(Serialize, ToSchema)]
struct Targets {
    rollback: Vec<RollbackTarget>,
    jump: Vec<JumpTarget>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RollbackTarget {
    from: String,
    /// Of the task at `from`, if that is a user task. It tells iterations apart.
    task_id: Option<InnerId>,
    steps: u32,
    opens: Vec<String>,
    cancels: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct JumpTarget {
    from: String,
    task_id: Option<InnerId>,
    to: String,
    cancels: Vec<String>,
}

/// Lists the legal rollbacks, up to 100 steps back, and the legal jumps.
#[utoipa::path(
    get, path = "/instances/{id}/targets", params(("id" = String, Path), Source),
    responses((status = OK, body = Targets)),
)]
async fn list_targets(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(source): Query<Source>,
) -> Result<Json<Targets>, Problem> {
    let from = acting::pick(id.instance(), source.from, source.task_id)?;
    let targets = app.store.targets(&caller.tenant, id.instance(), &from).await?;
    let names = |ids: Vec<Arc<str>>| ids.iter().map(ToString::to_string).collect();
    let task_id = |task: TaskId| InnerId::new(id.0, task.0);
    let rollback = targets.rollback.into_iter().map(|it| RollbackTarget {
        from: it.from.to_string(),
        task_id: it.task.map(task_id),
        steps: it.steps,
        opens: names(it.opens),
        cancels: names(it.cancels),
    });
    let jump = targets.jump.into_iter().map(|it| JumpTarget {
        from: it.from.to_string(),
        task_id: it.task.map(task_id),
        to: it.to.to_string(),
        cancels: names(it.cancels),
    });
    Ok(Json(Targets { rollback: rollback.collect(), jump: jump.collect() }))
}
