//! Moving an instance on, back or to another place, and finding out beforehand which moves are legal.

use std::sync::Arc;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{Command, Preview, TaskId, Variables};
use weir_runtime::use_cases::{Context, LongPoll, NextStep, pick};
use weir_store::idempotency::IdempotencyKey;

use super::instance_body::{Instance, Wait, WaitParams};
use super::paging::Query;
use crate::app::Routes;
use crate::http::{Answer, Body, Cost, Id, InnerId, Name, PathId, Remark, Who, bounded};

pub fn register(routes: &mut Routes) {
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(roll_back));
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(withdraw));
    routes.add(Who::OPERATORS, Cost::Command, routes!(jump));
    routes.add(Who::TASK_ACTORS, Cost::Command, routes!(next));
    routes.add(Who::READERS, Cost::Lookup, routes!(list_targets));
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Moved {
    #[serde(flatten)]
    instance: Instance,
    /// Only if a dry run was asked for. The instance is then unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    dry_run: Option<DryRun>,
}

/// The elements at which the instance would stop waiting, and those at which it would wait next.
#[derive(Serialize, ToSchema)]
struct DryRun {
    #[schema(value_type = Vec<String>)]
    cancels: Vec<Arc<str>>,
    #[schema(value_type = Vec<String>)]
    opens: Vec<Arc<str>>,
}

async fn apply(
    ctx: Context,
    id: Id,
    command: Command,
    dry_run: Option<bool>,
    key: Option<IdempotencyKey>,
    wait: Option<LongPoll>,
) -> Answer<Moved> {
    let (instance, dry_run) = match dry_run {
        Some(true) => {
            let (Preview { cancels, opens }, instance) = ctx.preview_move(id.instance(), &command).await?;
            (instance, Some(DryRun { cancels, opens }))
        }
        _ => (ctx.move_instance(id.instance(), command, key, wait).await?, None),
    };
    Ok(Json(Moved { instance: instance.into(), dry_run }))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Rollback {
    /// How many user tasks to go back: 1 by default.
    #[schema(minimum = 1)]
    steps: Option<u32>,
    /// From which open task, if there are several.
    element_id: Option<Name>,
    task_id: Option<InnerId>,
    /// Run the compensation handlers of the activities that are rolled back.
    compensate: Option<bool>,
    comment: Option<Remark>,
    user: Option<Name>,
    dry_run: Option<bool>,
}

/// Goes back over the user tasks that were really visited.
#[utoipa::path(
    post, path = "/instances/{id}/rollback", params(("id" = String, Path), WaitParams),
    request_body = Rollback, responses((status = OK, body = Moved)),
)]
async fn roll_back(
    ctx: Context,
    PathId(id): PathId<Id>,
    Wait(wait): Wait,
    Body { content, key }: Body<Rollback>,
) -> Answer<Moved> {
    let command = Command::Rollback {
        from: pick(id.instance(), content.element_id, content.task_id.map(InnerId::task))?,
        steps: content.steps.unwrap_or(1),
        compensate: content.compensate == Some(true),
        by: ctx.caller.actor(content.user, content.comment)?,
    };
    apply(ctx, id, command, content.dry_run, key, wait).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Withdrawal {
    /// The completed task, if not the user's latest.
    element_id: Option<Name>,
    /// Run the compensation handlers of the activities that are rolled back.
    compensate: Option<bool>,
    comment: Option<Remark>,
    /// Whose approval it was.
    user: Option<Name>,
    dry_run: Option<bool>,
}

/// Reopens the task that the user has just completed, while nobody has acted on the next one.
#[utoipa::path(
    post, path = "/instances/{id}/withdraw", params(("id" = String, Path), WaitParams),
    request_body = Withdrawal, responses((status = OK, body = Moved)),
)]
async fn withdraw(
    ctx: Context,
    PathId(id): PathId<Id>,
    Wait(wait): Wait,
    Body { content, key }: Body<Withdrawal>,
) -> Answer<Moved> {
    let command = Command::Withdraw {
        element_id: content.element_id.map(Into::into),
        compensate: content.compensate == Some(true),
        by: ctx.caller.actor(content.user, content.comment)?,
    };
    apply(ctx, id, command, content.dry_run, key, wait).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Jump {
    /// The id of an activity or a gateway.
    to: Name,
    /// The element to leave, if the instance is at several.
    from: Option<Name>,
    task_id: Option<InnerId>,
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    comment: Option<Remark>,
    user: Option<Name>,
    dry_run: Option<bool>,
}

/// Goes to any activity or gateway from which the instance can reach its end.
#[utoipa::path(
    post, path = "/instances/{id}/jump", params(("id" = String, Path), WaitParams),
    request_body = Jump, responses((status = OK, body = Moved)),
)]
async fn jump(
    ctx: Context,
    PathId(id): PathId<Id>,
    Wait(wait): Wait,
    Body { content, key }: Body<Jump>,
) -> Answer<Moved> {
    let command = Command::Jump {
        from: pick(id.instance(), content.from, content.task_id.map(InnerId::task))?,
        to: content.to.into(),
        variables: content.variables,
        by: ctx.caller.actor(content.user, content.comment)?,
    };
    apply(ctx, id, command, content.dry_run, key, wait).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Next {
    element_id: Option<Name>,
    task_id: Option<InnerId>,
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    comment: Option<Remark>,
    /// The person who did the task.
    user: Option<Name>,
}

/// Completes the open user task or receive task. If the instance has none that fits, the user tasks
/// of the instances that it has called count. Where several fit, the 409 lists the `choices`.
#[utoipa::path(
    post, path = "/instances/{id}/next", params(("id" = String, Path), WaitParams),
    request_body = Next, responses((status = OK, body = Instance)),
)]
async fn next(
    ctx: Context,
    PathId(id): PathId<Id>,
    Wait(wait): Wait,
    Body { content: Next { element_id, task_id, variables, comment, user }, key }: Body<Next>,
) -> Answer<Instance> {
    let (element_id, task) = (element_id.map(Into::into), task_id.map(InnerId::task));
    let step = NextStep { element_id, task, variables, by: ctx.caller.actor(user, comment)? };
    Ok(Json(ctx.advance_instance(id.instance(), step, key, wait).await?.into()))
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
async fn list_targets(ctx: Context, PathId(id): PathId<Id>, Query(source): Query<Source>) -> Answer<Targets> {
    let from = pick(id.instance(), source.from, source.task_id.map(InnerId::task))?;
    let targets = ctx.repository.targets(&ctx.caller.tenant, id.instance(), &from).await?;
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
