//! Reading, editing, suspending and cancelling instances, and changing their signers.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{Actor, Command, Pick};
use weir_runtime::use_cases::{Context, pick};
use weir_store::instances::search::InstanceFilter;
use weir_store::search::Window;

use super::instance_body::{Instance, Stage, Wait, WaitParams};
use super::paging::{List, PageParams};
use super::search::{Bound, Search, SearchParams};
use crate::app::{App, Routes};
use crate::http::auth::Schemes;
use crate::http::bounded::FewVariables;
use crate::http::{Answer, Body, Cost, Id, InnerId, Name, PathId, Remark, Who};

pub fn register(routes: &mut Routes) {
    routes.add(Who::READERS, Cost::Expensive, routes!(list_instances));
    routes.add(Who::TASK_READERS, Cost::Lookup, routes!(get_instance));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(set_variables));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(finish_instance));
    routes.add(Who::OPERATORS, Cost::Command, routes!(suspend));
    routes.add(Who::OPERATORS, Cost::Command, routes!(resume));
    routes.add(Who::TASK_READERS, Cost::Lookup, routes!(get_names));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(add_signer));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(remove_signer));
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    #[param(inline)]
    state: Option<Stage>,
    parent_id: Option<Id>,
    started_after: Option<Bound>,
    started_before: Option<Bound>,
    ended_after: Option<Bound>,
    ended_before: Option<Bound>,
}

/// Searches running and ended instances, in the order in which they started or, with an `ended`
/// filter, in which they ended.
#[utoipa::path(get, path = "/instances", params(SearchParams, Filter, PageParams), responses((status = OK, body = List<Instance>)))]
async fn list_instances(
    ctx: Context,
    Search { criteria, filter, window }: Search<Filter>,
) -> Answer<List<Instance>> {
    let (from, until) = (Bound::time(filter.started_after), Bound::time(filter.started_before));
    let filter = InstanceFilter {
        state: filter.state.map(|state| match state {
            Stage::Active => "active",
            Stage::Suspended => "suspended",
            Stage::Completed => "completed",
            Stage::Cancelled => "cancelled",
        }),
        ended_from: Bound::time(filter.ended_after),
        ended_until: Bound::time(filter.ended_before),
        parent: filter.parent_id.map(Id::instance),
    };
    Ok(Json(List::of(
        ctx.repository.search_instances(&criteria, &filter, Window { from, until, ..window }).await?,
    )))
}

/// Reads an instance, also after it has ended.
#[utoipa::path(get, path = "/instances/{id}", params(("id" = String, Path), WaitParams), responses((status = OK, body = Instance)))]
async fn get_instance(
    State(app): State<Arc<App>>,
    ctx: Context,
    PathId(id): PathId<Id>,
    Wait(wait): Wait,
    headers: HeaderMap,
) -> Answer<Instance> {
    let has_waited = wait.is_some();
    let instance = ctx.instance(id.instance(), wait).await?;
    // The token may have been revoked, or have expired, while the request waited.
    if has_waited {
        app.access.authenticate(&headers, Schemes::Bearer).await?;
    }
    Ok(Json(instance.into()))
}

/// Sets the named process variables and leaves the others.
#[utoipa::path(
    patch, path = "/instances/{id}/variables", params(("id" = String, Path), WaitParams),
    request_body = Object, responses((status = OK, body = Instance)),
)]
async fn set_variables(
    ctx: Context,
    PathId(id): PathId<Id>,
    Wait(wait): Wait,
    Body { content: FewVariables(variables), key }: Body<FewVariables>,
) -> Answer<Instance> {
    let command = Command::SetVariables { variables };
    Ok(Json(ctx.command_instance(id.instance(), command, key, wait).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Finish {
    /// Kept among the instance's comments.
    reason: Option<Remark>,
    user: Option<Name>,
}

/// Cancels an instance with its jobs, timers, tasks and called instances.
#[utoipa::path(
    post, path = "/instances/{id}/finish", params(("id" = String, Path)),
    request_body = Finish, responses((status = OK, body = Instance)),
)]
async fn finish_instance(
    ctx: Context,
    PathId(id): PathId<Id>,
    Body { content, key }: Body<Finish>,
) -> Answer<Instance> {
    let by = ctx.caller.actor(content.user, content.reason)?;
    Ok(Json(ctx.cancel_instance(id.instance(), by, key).await?.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reason {
    comment: Option<Remark>,
}

/// Suspends an instance and those that it has called. Jobs, timers and messages wait for it.
#[utoipa::path(
    post, path = "/instances/{id}/suspend", params(("id" = String, Path)),
    request_body = Reason, responses((status = OK, body = Instance)),
)]
async fn suspend(ctx: Context, PathId(id): PathId<Id>, body: Body<Reason>) -> Answer<Instance> {
    ctx.set_suspended(id.instance(), true, body.content.comment.map(Into::into), body.key).await?;
    Ok(Json(ctx.instance(id.instance(), None).await?.into()))
}

/// Resumes an instance and those that it has called.
#[utoipa::path(
    post, path = "/instances/{id}/resume", params(("id" = String, Path), WaitParams),
    request_body = Reason, responses((status = OK, body = Instance)),
)]
async fn resume(
    ctx: Context,
    PathId(id): PathId<Id>,
    Wait(wait): Wait,
    body: Body<Reason>,
) -> Answer<Instance> {
    ctx.set_suspended(id.instance(), false, body.content.comment.map(Into::into), body.key).await?;
    Ok(Json(ctx.instance(id.instance(), wait).await?.into()))
}

#[derive(Serialize, ToSchema)]
struct Names {
    process: Option<String>,
    /// By element id, for those that have a name.
    elements: BTreeMap<String, String>,
}

/// The names of an instance's process and its elements, as the model spells them.
#[utoipa::path(get, path = "/instances/{id}/names", params(("id" = String, Path)), responses((status = OK, body = Names)))]
async fn get_names(ctx: Context, PathId(id): PathId<Id>) -> Answer<Names> {
    let definition = ctx.instance(id.instance(), None).await?.definition;
    let elements = definition.process.elements.iter();
    let elements =
        elements.filter_map(|element| Some((element.id.to_string(), element.name.clone()?))).collect();
    Ok(Json(Names { process: definition.process.name.clone(), elements }))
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
async fn add_signer(ctx: Context, PathId(id): PathId<Id>, body: Body<Signer>) -> Answer<Instance> {
    change_signers(ctx, id, body, |at, signer, by| Command::AddSigner { at, signer, by }).await
}

/// Cancels or leaves out the iteration of a signer who has not signed yet.
#[utoipa::path(
    post, path = "/instances/{id}/remove-signer", params(("id" = String, Path)),
    request_body = Signer, responses((status = OK, body = Instance)),
)]
async fn remove_signer(ctx: Context, PathId(id): PathId<Id>, body: Body<Signer>) -> Answer<Instance> {
    change_signers(ctx, id, body, |at, signer, by| Command::RemoveSigner { at, signer, by }).await
}

async fn change_signers(
    ctx: Context,
    id: Id,
    Body { content: Signer { signer, element_id, task_id, comment, user }, key }: Body<Signer>,
    command: fn(Pick, weir_engine::Json, Box<Actor>) -> Command,
) -> Answer<Instance> {
    let at = pick(id.instance(), element_id, task_id.map(InnerId::task))?;
    let command = command(at, signer, ctx.caller.actor(user, comment)?);
    Ok(Json(ctx.command_instance(id.instance(), command, key, None).await?.into()))
}
