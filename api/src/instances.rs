//! Reading, editing and ending instances.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{Actor, Command, InstanceId};
use weir_store::IdempotencyKey;
use weir_store::query::{Called, InstanceFilter, Window};

use super::bounded::FewVariables;
use super::ids::{Id, PathId};
use super::instance::{Instance, Wait};
use super::paging::PageParams;
use super::search::{Bound, SearchParams, Searching};
use super::settling::settle;
use super::values::Remark;
use super::{App, AppState, Body, Caller, List, Name, Problem, Query, Routes, Who};

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::READERS, routes!(list_instances))
        .open_to(Who::TASK_READERS, routes!(get_instance))
        .open_to(Who::PRODUCERS, routes!(set_variables))
        .open_to(Who::PRODUCERS, routes!(finish_instance))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    #[param(inline)]
    state: Option<StateFilter>,
    parent_id: Option<Id>,
    started_after: Option<Bound>,
    started_before: Option<Bound>,
    ended_after: Option<Bound>,
    ended_before: Option<Bound>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
enum StateFilter {
    Active,
    Suspended,
    Completed,
    Cancelled,
}

/// Searches running and ended instances, in the order in which they started or, with an `ended`
/// filter, in which they ended.
#[utoipa::path(get, path = "/instances", params(SearchParams, Filter, PageParams), responses((status = OK, body = List<Instance>)))]
async fn list_instances(
    State(app): AppState,
    Searching { criteria, filter, window }: Searching<Filter>,
) -> Result<Json<List<Instance>>, Problem> {
    let (from, until) = (Bound::time(filter.started_after), Bound::time(filter.started_before));
    let filter = InstanceFilter {
        state: filter.state.map(|state| match state {
            StateFilter::Active => "active",
            StateFilter::Suspended => "suspended",
            StateFilter::Completed => "completed",
            StateFilter::Cancelled => "cancelled",
        }),
        ended_from: Bound::time(filter.ended_after),
        ended_until: Bound::time(filter.ended_before),
        parent: filter.parent_id.map(Id::instance),
    };
    Ok(Json(List::of(
        app.store.search_instances(&criteria, &filter, Window { from, until, ..window }).await?,
    )))
}

/// Reads an instance, also after it has ended.
#[utoipa::path(get, path = "/instances/{id}", params(("id" = String, Path), Wait), responses((status = OK, body = Instance)))]
async fn get_instance(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
) -> Result<Json<Instance>, Problem> {
    app.check_may_read(&caller, id.instance()).await?;
    let has_waited = wait.is_asked();
    let instance = app.show(&caller, id.instance(), None, wait).await?;
    // The token may have been revoked, or have expired, while the request waited.
    if has_waited {
        app.access.identify_basic_too(&headers).await?;
    }
    Ok(instance)
}

/// Sets the named process variables and leaves the others.
#[utoipa::path(
    patch, path = "/instances/{id}/variables", params(("id" = String, Path), Wait),
    request_body = Object, responses((status = OK, body = Instance)),
)]
async fn set_variables(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Query(wait): Query<Wait>,
    Body { content: FewVariables(variables), key }: Body<FewVariables>,
) -> Result<Json<Instance>, Problem> {
    app.apply(&caller, caller.command(id.instance(), Command::SetVariables { variables }, key), wait).await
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
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Body { content, key }: Body<Finish>,
) -> Result<Json<Instance>, Problem> {
    app.finish(&caller, id.instance(), caller.actor(content.user, content.reason)?, key).await
}

impl App {
    pub async fn finish(
        &self,
        caller: &Caller,
        id: InstanceId,
        by: Box<Actor>,
        key: Option<IdempotencyKey>,
    ) -> Result<Json<Instance>, Problem> {
        let instance =
            self.apply(caller, caller.act(id, Command::Finish { by }, key), Wait::default()).await?;
        settle(async || Ok(self.store.called_by(id).await? == Called::None)).await;
        Ok(instance)
    }
}
