//! Failures that wait for an operator.

use axum::Json;
use axum::extract::State;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{Command, IncidentId};
use weir_store::query::{IncidentRow, Window};
use weir_store::{Action, IdempotencyKey, Request};

use super::ids::{Id, InnerId, PathId};
use super::instance::{Instance, Wait};
use super::paging::{NoFields, PageParams};
use super::search::{Bound, SearchParams, Searching};
use super::{AppState, Body, Caller, List, Problem, Query, Routes, Time, Who};

const MAX_RETRIES: usize = 1_000;

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::READERS, routes!(list_incidents))
        .open_to(Who::OPERATORS, routes!(retry_incident))
        .open_to(Who::OPERATORS, routes!(retry_incidents))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Incident {
    id: InnerId,
    instance_id: Id,
    /// Of the instance's process.
    key: String,
    business_key: Option<String>,
    element_id: String,
    message: String,
    created_at: Time,
}

impl From<IncidentRow> for Incident {
    fn from(
        IncidentRow { instance_id, id, key, business_key, element_id, message, created_at }: IncidentRow,
    ) -> Self {
        let id = InnerId::new(instance_id, id);
        Self {
            id,
            instance_id: Id(instance_id),
            key,
            business_key,
            element_id,
            message,
            created_at: Time(created_at),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Filter {
    created_after: Option<Bound>,
    created_before: Option<Bound>,
}

/// Searches open incidents, in the order in which they were raised.
#[utoipa::path(get, path = "/incidents", params(SearchParams, Filter, PageParams), responses((status = OK, body = List<Incident>)))]
async fn list_incidents(
    State(app): AppState,
    Searching { criteria, filter, window }: Searching<Filter>,
) -> Result<Json<List<Incident>>, Problem> {
    let (from, until) = (Bound::time(filter.created_after), Bound::time(filter.created_before));
    Ok(Json(List::of(app.store.search_incidents(&criteria, Window { from, until, ..window }).await?)))
}

/// Closes an incident and tries again what failed, with the instance's present variables.
#[utoipa::path(
    post, path = "/incidents/{id}/retry", params(("id" = String, Path), Wait),
    responses((status = OK, body = Instance)),
)]
async fn retry_incident(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<InnerId>,
    Query(wait): Query<Wait>,
    Body { key, .. }: Body<NoFields>,
) -> Result<Json<Instance>, Problem> {
    let command = Command::RetryIncident { incident: IncidentId(id.number) };
    app.apply(&caller, caller.command(id.instance, command, key), wait).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Retries {
    #[schema(max_items = 1000)]
    ids: Vec<InnerId>,
}

#[derive(Serialize, ToSchema)]
struct Retried {
    retried: usize,
    refused: Vec<RefusedRetry>,
}

#[derive(Serialize, ToSchema)]
struct RefusedRetry {
    id: InnerId,
    problem: Problem,
}

/// Retries up to 1,000 incidents, each on its own: one that is refused doesn't hold up the others.
#[utoipa::path(post, path = "/incidents/retry", request_body = Retries, responses((status = OK, body = Retried)))]
async fn retry_incidents(
    State(app): AppState,
    caller: Caller,
    Body { content: Retries { ids }, key }: Body<Retries>,
) -> Result<Json<Retried>, Problem> {
    if ids.len() > MAX_RETRIES {
        let detail = format!("ids: expected at most {MAX_RETRIES}, found {}", ids.len());
        return Err(Problem::invalid("invalid_request", detail));
    }
    if key.is_some() {
        // Starting nothing only records the key, or finds that another request has used it.
        app.commits.commit(&caller.tenant, Request::new(Action::Start(Vec::new()), key.clone())).await?;
    }
    let retries = ids.iter().enumerate().map(|(place, id)| {
        let key = key.clone().map(|key| IdempotencyKey { key: format!("{}/{place}", key.key), ..key });
        let command = Command::RetryIncident { incident: IncidentId(id.number) };
        app.commits.commit(&caller.tenant, caller.command(id.instance, command, key))
    });
    let outcomes = join_all(retries).await.into_iter().zip(&ids);
    let refused: Vec<_> = outcomes
        .filter_map(|(outcome, &id)| Some(RefusedRetry { id, problem: outcome.err()?.into() }))
        .collect();
    Ok(Json(Retried { retried: ids.len() - refused.len(), refused }))
}
