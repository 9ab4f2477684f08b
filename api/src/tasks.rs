//! What people do with user tasks.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Actor, Command, TaskAction, TaskId, Variables};
use weir_store::IdempotencyKey;

use super::access::Role;
use super::ids::{InnerId, PathId};
use super::instance::{Instance, Wait};
use super::task_lists::Task;
use super::task_users::Known;
use super::values::Remark;
use super::{App, AppState, Body, Caller, Name, Problem, Query, Routes, Who, bounded};

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::TASK_ACTORS, routes!(complete_task))
        .open_to(Who::TASK_ACTORS, routes!(claim_task))
        .open_to(Who::TASK_ACTORS, routes!(unclaim_task))
        .open_to(Who::PRODUCERS, routes!(assign_task))
        .open_to(Who::TASK_ACTORS, routes!(delegate_task))
        .open_to(Who::TASK_ACTORS, routes!(resolve_task))
        .open_to(Who::TASK_ACTORS, routes!(comment_on_task))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Act {
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    comment: Option<Remark>,
    /// The person who acts.
    user: Option<Name>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Handover {
    /// Who gets the task.
    assignee: Name,
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    comment: Option<Remark>,
    /// The person who acts.
    user: Option<Name>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewComment {
    comment: Remark,
    /// The person who says it.
    user: Option<Name>,
}

/// Completes a task and answers with its instance. Of two who complete it at once, one gets a 409.
#[utoipa::path(
    post, path = "/tasks/{id}/complete", params(("id" = String, Path), Wait),
    request_body = Act, responses((status = OK, body = Instance)),
)]
async fn complete_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Query(wait): Query<Wait>,
    Body { content: Act { variables, comment, user }, key }: Body<Act>,
) -> Result<Json<Instance>, Problem> {
    let known = app.complete_task(&caller, id, variables, caller.actor(user, comment)?, key).await?;
    app.show_knowing(&caller, id.instance, &known, wait).await
}

impl App {
    pub async fn complete_task(
        &self,
        caller: &Caller,
        id: InnerId,
        variables: Variables,
        mut by: Box<Actor>,
        key: Option<IdempotencyKey>,
    ) -> Result<Known, Problem> {
        let known = self.prepare_command(caller, id.instance, &mut by, &variables).await?;
        let command = Command::CompleteTask { task: TaskId(id.number), variables, by };
        self.commits.commit(&caller.tenant, caller.act(id.instance, command, key)).await?;
        Ok(known)
    }

    pub async fn act_on_task(
        &self,
        caller: &Caller,
        id: InnerId,
        action: TaskAction,
        variables: Variables,
        mut by: Box<Actor>,
        key: Option<IdempotencyKey>,
    ) -> Result<(), Problem> {
        if !variables.is_empty() {
            self.prepare_command(caller, id.instance, &mut by, &variables).await?;
        }
        let command = Command::ActOnTask { task: TaskId(id.number), action, variables, by };
        self.commits.commit(&caller.tenant, caller.act(id.instance, command, key)).await?;
        Ok(())
    }
}

/// The task as it is afterwards, or null if it has been closed since or was not the sender's to see.
type Outcome = Result<Json<Option<Task>>, Problem>;

async fn act(app: &App, caller: Caller, id: InnerId, action: TaskAction, body: Body<Act>) -> Outcome {
    let (task, Act { variables, comment, user }) = (Some(TaskId(id.number)), body.content);
    let was_own =
        caller.is_limited_to_own_tasks() && app.visible_task(&caller, id.instance, task).await?.is_some();
    app.act_on_task(&caller, id, action, variables, caller.actor(user, comment)?, body.key).await?;
    // Who has just handed a task over may see that they did. A later repeat of the request may not.
    let reader = if was_own { Caller { role: Role::ReadOnly, ..caller.clone() } } else { caller.clone() };
    Ok(Json(app.visible_task(&reader, id.instance, task).await?.map(|task| task.shown_to(&caller))))
}

async fn hand_over(
    app: &App,
    caller: Caller,
    id: InnerId,
    action: fn(String) -> TaskAction,
    body: Body<Handover>,
) -> Outcome {
    let Body { content: Handover { assignee, variables, comment, user }, key } = body;
    act(app, caller, id, action(assignee.into()), Body { content: Act { variables, comment, user }, key })
        .await
}

/// Makes the user the assignee. Of two who claim a task at once, one gets a 409.
#[utoipa::path(
    post, path = "/tasks/{id}/claim", params(("id" = String, Path)),
    request_body = Act, responses((status = OK, body = Option<Task>)),
)]
async fn claim_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Act>,
) -> Outcome {
    act(&app, caller, id, TaskAction::Claim, body).await
}

/// Gives a task back to its candidates.
#[utoipa::path(
    post, path = "/tasks/{id}/unclaim", params(("id" = String, Path)),
    request_body = Act, responses((status = OK, body = Option<Task>)),
)]
async fn unclaim_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Act>,
) -> Outcome {
    act(&app, caller, id, TaskAction::Unclaim, body).await
}

/// Gives a task to somebody, whoever has it now.
#[utoipa::path(
    post, path = "/tasks/{id}/assign", params(("id" = String, Path)),
    request_body = Handover, responses((status = OK, body = Option<Task>)),
)]
async fn assign_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Handover>,
) -> Outcome {
    hand_over(&app, caller, id, TaskAction::Assign, body).await
}

/// Lends a task to somebody. Its assignee becomes its owner, and gets it back when it is resolved.
#[utoipa::path(
    post, path = "/tasks/{id}/delegate", params(("id" = String, Path)),
    request_body = Handover, responses((status = OK, body = Option<Task>)),
)]
async fn delegate_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Handover>,
) -> Outcome {
    hand_over(&app, caller, id, TaskAction::Delegate, body).await
}

/// Hands a delegated task back to its owner.
#[utoipa::path(
    post, path = "/tasks/{id}/resolve", params(("id" = String, Path)),
    request_body = Act, responses((status = OK, body = Option<Task>)),
)]
async fn resolve_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    body: Body<Act>,
) -> Outcome {
    act(&app, caller, id, TaskAction::Resolve, body).await
}

/// Adds a comment on an open task to its instance's comments.
#[utoipa::path(
    post, path = "/tasks/{id}/comment", params(("id" = String, Path)),
    request_body = NewComment, responses((status = OK, body = Option<Task>)),
)]
async fn comment_on_task(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Body { content: NewComment { comment, user }, key }: Body<NewComment>,
) -> Outcome {
    let content = Act { variables: Variables::new(), comment: Some(comment), user };
    act(&app, caller, id, TaskAction::Comment, Body { content, key }).await
}
