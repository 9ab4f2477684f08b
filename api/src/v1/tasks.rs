//! What people do with user tasks.

use axum::Json;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{TaskAction, Variables};
use weir_runtime::use_cases::Context;

use super::instance_body::{Instance, Wait, WaitParams};
use super::task_lists::Task;
use crate::app::Routes;
use crate::http::{Answer, Body, Cost, InnerId, Name, PathId, Remark, Who, bounded};

pub fn register(routes: &mut Routes) {
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(complete_task));
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(claim_task));
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(unclaim_task));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(assign_task));
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(delegate_task));
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(resolve_task));
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(comment_on_task));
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
    post, path = "/tasks/{id}/complete", params(("id" = String, Path), WaitParams),
    request_body = Act, responses((status = OK, body = Instance)),
)]
async fn complete_task(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    Wait(wait): Wait,
    Body { content: Act { variables, comment, user }, key }: Body<Act>,
) -> Answer<Instance> {
    let known = ctx.complete_task(id.task(), variables, ctx.caller.actor(user, comment)?, key).await?;
    Ok(Json(ctx.instance_after_command(id.instance, &known, wait).await?.into()))
}

/// The task as it is afterwards, or null if it has been closed since or was not the sender's to see.
type Outcome = Answer<Option<Task>>;

async fn act(ctx: &Context, id: InnerId, action: TaskAction, body: Body<Act>) -> Outcome {
    let Act { variables, comment, user } = body.content;
    let action = ctx.act_on_task(id.task(), action, variables, ctx.caller.actor(user, comment)?, body.key);
    Ok(Json(ctx.task_after(id.task(), action).await?.map(Into::into)))
}

async fn hand_over(
    ctx: &Context,
    id: InnerId,
    action: fn(String) -> TaskAction,
    body: Body<Handover>,
) -> Outcome {
    let Body { content: Handover { assignee, variables, comment, user }, key } = body;
    act(ctx, id, action(assignee.into()), Body { content: Act { variables, comment, user }, key }).await
}

/// Makes the user the assignee. Of two who claim a task at once, one gets a 409.
#[utoipa::path(
    post, path = "/tasks/{id}/claim", params(("id" = String, Path)),
    request_body = Act, responses((status = OK, body = Option<Task>)),
)]
async fn claim_task(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Act>) -> Outcome {
    act(&ctx, id, TaskAction::Claim, body).await
}

/// Gives a task back to its candidates.
#[utoipa::path(
    post, path = "/tasks/{id}/unclaim", params(("id" = String, Path)),
    request_body = Act, responses((status = OK, body = Option<Task>)),
)]
async fn unclaim_task(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Act>) -> Outcome {
    act(&ctx, id, TaskAction::Unclaim, body).await
}

/// Gives a task to somebody, whoever has it now.
#[utoipa::path(
    post, path = "/tasks/{id}/assign", params(("id" = String, Path)),
    request_body = Handover, responses((status = OK, body = Option<Task>)),
)]
async fn assign_task(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Handover>) -> Outcome {
    hand_over(&ctx, id, TaskAction::Assign, body).await
}

/// Lends a task to somebody. Its assignee becomes its owner, and gets it back when it is resolved.
#[utoipa::path(
    post, path = "/tasks/{id}/delegate", params(("id" = String, Path)),
    request_body = Handover, responses((status = OK, body = Option<Task>)),
)]
async fn delegate_task(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Handover>) -> Outcome {
    hand_over(&ctx, id, TaskAction::Delegate, body).await
}

/// Hands a delegated task back to its owner.
#[utoipa::path(
    post, path = "/tasks/{id}/resolve", params(("id" = String, Path)),
    request_body = Act, responses((status = OK, body = Option<Task>)),
)]
async fn resolve_task(ctx: Context, PathId(id): PathId<InnerId>, body: Body<Act>) -> Outcome {
    act(&ctx, id, TaskAction::Resolve, body).await
}

/// Adds a comment on an open task to its instance's comments.
#[utoipa::path(
    post, path = "/tasks/{id}/comment", params(("id" = String, Path)),
    request_body = NewComment, responses((status = OK, body = Option<Task>)),
)]
async fn comment_on_task(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    Body { content: NewComment { comment, user }, key }: Body<NewComment>,
) -> Outcome {
    let content = Act { variables: Variables::new(), comment: Some(comment), user };
    act(&ctx, id, TaskAction::Comment, Body { content, key }).await
}
