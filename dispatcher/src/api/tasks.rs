//! What people do with user tasks.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Command, TaskId, Variables};

use super::ids::{InnerId, PathId};
use super::instance::{Instance, Wait};
use super::values::{Remark, null_as_default};
use super::{AppState, Body, Caller, Name, Problem, Query, Routes, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::TASK_ACTORS, routes!(complete_task))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Completion {
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    comment: Option<Remark>,
    /// The person who did the task, for the history.
    user: Option<Name>,
}

/// Completes a task and answers with its instance. Of two who complete it at once, one gets a 409.
#[utoipa::path(
    post, path = "/tasks/{id}/complete", params(("id" = String, Path), Wait),
    request_body = Completion, responses((status = OK, body = Instance)),
)]
async fn complete_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Query(wait): Query<Wait>,
    Body { content: Completion { variables, comment, user }, key }: Body<Completion>,
) -> Result<Json<Instance>, Problem> {
    let user = caller.acting_for(user)?;
    let command = Command::CompleteTask { task: TaskId(id.number), variables, user: Some(user.clone()) };
    let request =
        caller.command(id.instance, command, key).with_comment(&user, comment.map(|remark| remark.0));
    app.apply(&caller, request, wait).await
}
