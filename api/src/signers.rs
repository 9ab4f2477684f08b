//! Changing who signs a running multi-instance task.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::Command;

use super::ids::{Id, InnerId, PathId};
use super::instance::{Instance, Wait};
use super::values::Remark;
use super::{AppState, Body, Caller, Name, Problem, Routes, Who, acting};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::PRODUCERS, routes!(add_signer)).open_to(Who::PRODUCERS, routes!(remove_signer))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Signer {
    /// An item for the loop's element variable or, if it has none, an assignee.
    #[schema(value_type = Value)]
    signer: weir_engine::Json,
    /// The multi-instance activity, if several are running.
    element_id: Option<Name>,
    /// One of its open tasks.
    task_id: Option<InnerId>,
    comment: Option<Remark>,
    user: Option<Name>,
}

/// Adds an iteration to a running multi-instance activity: at once if it is parallel, else at its end.
#[utoipa::path(
    post, path = "/instances/{id}/add-signer", params(("id" = String, Path)),
    request_body = Signer, responses((status = OK, body = Instance)),
)]
async fn add_signer(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Body { content: Signer { signer, element_id, task_id, comment, user }, key }: Body<Signer>,
) -> Result<Json<Instance>, Problem> {
    let (at, by) = (acting::pick(id.instance(), element_id, task_id)?, caller.actor(user, comment)?);
    app.apply(&caller, caller.act(id.instance(), Command::AddSigner { at, signer, by }, key), Wait::default())
        .await
}

/// Cancels or leaves out the iteration of a signer who has not signed yet.
#[utoipa::path(
    post, path = "/instances/{id}/remove-signer", params(("id" = String, Path)),
    request_body = Signer, responses((status = OK, body = Instance)),
)]
async fn remove_signer(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Body { content: Signer { signer, element_id, task_id, comment, user }, key }: Body<Signer>,
) -> Result<Json<Instance>, Problem> {
    let (at, by) = (acting::pick(id.instance(), element_id, task_id)?, caller.actor(user, comment)?);
    app.apply(
        &caller,
        caller.act(id.instance(), Command::RemoveSigner { at, signer, by }, key),
        Wait::default(),
    )
    .await
}
