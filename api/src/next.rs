//! Moving an instance on without knowing its model.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Command, InstanceId, Pick, Rejection, Variables};
use weir_runtime::NotCommitted;
use weir_store::{CommitError, Refusal};

use super::ids::{Id, InnerId, PathId};
use super::instance::{Instance, Wait};
use super::values::Remark;
use super::{App, AppState, Body, Caller, Name, Problem, Query, Routes, Who, acting, bounded};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::TASK_ACTORS, routes!(next))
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
    post, path = "/instances/{id}/next", params(("id" = String, Path), Wait),
    request_body = Next, responses((status = OK, body = Instance)),
)]
async fn next(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(wait): Query<Wait>,
    Body { content: Next { element_id, task_id, variables, comment, user }, key }: Body<Next>,
) -> Result<Json<Instance>, Problem> {
    let (id, mut by) = (id.instance(), caller.actor(user, comment)?);
    let holder = match task_id {
        Some(task) if task.instance != id && app.store.has_called(id, task.instance).await? => task.instance,
        _ => id,
    };
    let at = acting::pick(holder, element_id, task_id)?;
    let known = app.prepare_command(&caller, holder, &mut by, &variables).await?;
    let had_task = task_id.is_none() && at.element_id.is_none() && known.had_task();
    let send = async |instance, at| {
        let command = Command::Next { at, variables: variables.clone(), by: by.clone() };
        app.commits.commit(&caller.tenant, caller.act(instance, command, key.clone())).await
    };
    match send(holder, at.clone()).await {
        // The sender's task has closed since the request arrived, so this is a lost race.
        Err(NotCommitted::Failed(CommitError::Refused(Refusal::Rejected(Rejection::NotYours))))
            if had_task =>
        {
            return Err(Refusal::Rejected(Rejection::NotOpen("your task is no longer open".into())).into());
        }
        Err(NotCommitted::Failed(CommitError::Refused(
            refusal @ Refusal::Rejected(Rejection::NotOpen(_)),
        ))) if task_id.is_none() && !caller.is_limited_to_own_tasks() => {
            let (instance, at) = called_task(&app, id, at).await?.ok_or(refusal)?;
            send(instance, at).await?
        }
        reply => reply?,
    };
    // A task user has no part in the caller of their task's instance.
    app.show_knowing(&caller, if caller.is_limited_to_own_tasks() { holder } else { id }, &known, wait).await
}

async fn called_task(app: &App, caller: InstanceId, at: Pick) -> Result<Option<(InstanceId, Pick)>, Problem> {
    match &app.store.called_tasks(caller, at.element_id.as_deref()).await?[..] {
        [] => Ok(None),
        [choice] => Ok(Some((choice.instance, Pick { task: choice.task, ..at }))),
        several => Err(Refusal::Rejected(Rejection::Ambiguous(several.to_vec())).into()),
    }
}
