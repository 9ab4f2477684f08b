//! Moving an instance back or to another place, and finding out beforehand what that would do.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Command, InstanceId, Variables};
use weir_store::IdempotencyKey;

use super::ids::{Id, InnerId, PathId};
use super::instance::{Instance, Wait};
use super::values::Remark;
use super::{App, AppState, Body, Caller, Name, Problem, Query, Routes, Who, acting, bounded};

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::TASK_ACTORS, routes!(roll_back))
        .open_to(Who::TASK_ACTORS, routes!(withdraw))
        .open_to(Who::OPERATORS, routes!(jump))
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

enum Mode {
    DryRun,
    Commit(Option<IdempotencyKey>, Wait),
}

impl Mode {
    fn of(dry_run: Option<bool>, key: Option<IdempotencyKey>, wait: Wait) -> Self {
        if dry_run == Some(true) { Self::DryRun } else { Self::Commit(key, wait) }
    }

    async fn apply(
        self,
        app: &App,
        caller: &Caller,
        id: InstanceId,
        command: Command,
    ) -> Result<Json<Moved>, Problem> {
        Ok(Json(match self {
            Self::Commit(key, wait) => {
                let known = app.known_to(caller, id).await?;
                app.commits.commit(&caller.tenant, caller.act(id, command, key)).await?;
                Moved { instance: app.show_knowing(caller, id, &known, wait).await?.0, dry_run: None }
            }
            Self::DryRun => {
                let preview = app.store.preview(&caller.tenant, id, &command).await?;
                let dry_run = Some(DryRun { cancels: preview.cancels, opens: preview.opens });
                Moved { instance: app.read(caller, id).await?.into(), dry_run }
            }
        }))
    }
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
    post, path = "/instances/{id}/rollback", params(("id" = String, Path), Wait),
    request_body = Rollback, responses((status = OK, body = Moved)),
)]
async fn roll_back(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(wait): Query<Wait>,
    Body { content, key }: Body<Rollback>,
) -> Result<Json<Moved>, Problem> {
    let command = Command::Rollback {
        from: acting::pick(id.instance(), content.element_id, content.task_id)?,
        steps: content.steps.unwrap_or(1),
        compensate: content.compensate == Some(true),
        by: caller.actor(content.user, content.comment)?,
    };
    Mode::of(content.dry_run, key, wait).apply(&app, &caller, id.instance(), command).await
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
    post, path = "/instances/{id}/withdraw", params(("id" = String, Path), Wait),
    request_body = Withdrawal, responses((status = OK, body = Moved)),
)]
async fn withdraw(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(wait): Query<Wait>,
    Body { content, key }: Body<Withdrawal>,
) -> Result<Json<Moved>, Problem> {
    let command = Command::Withdraw {
        element_id: content.element_id.map(Into::into),
        compensate: content.compensate == Some(true),
        by: caller.actor(content.user, content.comment)?,
    };
    Mode::of(content.dry_run, key, wait).apply(&app, &caller, id.instance(), command).await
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
    post, path = "/instances/{id}/jump", params(("id" = String, Path), Wait),
    request_body = Jump, responses((status = OK, body = Moved)),
)]
async fn jump(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(wait): Query<Wait>,
    Body { content, key }: Body<Jump>,
) -> Result<Json<Moved>, Problem> {
    let command = Command::Jump {
        from: acting::pick(id.instance(), content.from, content.task_id)?,
        to: content.to.into(),
        variables: content.variables,
        by: caller.actor(content.user, content.comment)?,
    };
    Mode::of(content.dry_run, key, wait).apply(&app, &caller, id.instance(), command).await
}
