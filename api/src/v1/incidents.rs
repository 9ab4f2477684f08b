//! Failures that wait for an operator.

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;
use weir_engine::{Command, IncidentId};
use weir_runtime::use_cases::Context;
use weir_store::instances::IncidentRow;
use weir_store::search::Window;

use super::instance_body::{Instance, Wait, WaitParams};
use super::paging::{List, NoFields, PageParams};
use super::search::{Bound, Search, SearchParams};
use crate::app::Routes;
use crate::http::{Answer, Body, Cost, Id, InnerId, PathId, Problem, Time, Who};

pub fn register(routes: &mut Routes) {
    routes.add(Who::READERS, Cost::Expensive, routes!(list_incidents));
    routes.add(Who::OPERATORS, Cost::Command, routes!(retry_incident));
    routes.add(Who::OPERATORS, Cost::Command, routes!(retry_incidents));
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
    fn from(row: IncidentRow) -> Self {
        let IncidentRow { instance_id, id, key, business_key, element_id, message, created_at } = row;
        let (id, instance_id) = (InnerId::new(instance_id, id), Id(instance_id));
        Self { id, instance_id, key, business_key, element_id, message, created_at: Time(created_at) }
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
    ctx: Context,
    Search { criteria, filter, window }: Search<Filter>,
) -> Answer<List<Incident>> {
    let (from, until) = (Bound::time(filter.created_after), Bound::time(filter.created_before));
    Ok(Json(List::of(ctx.store.search_incidents(&criteria, Window { from, until, ..window }).await?)))
}

/// Closes an incident and tries again what failed, with the instance's present variables.
#[utoipa::path(
    post, path = "/incidents/{id}/retry", params(("id" = String, Path), WaitParams),
    responses((status = OK, body = Instance)),
)]
async fn retry_incident(
    ctx: Context,
    PathId(id): PathId<InnerId>,
    Wait(wait): Wait,
    Body { key, .. }: Body<NoFields>,
) -> Answer<Instance> {
    let command = Command::RetryIncident { incident: IncidentId(id.number) };
    Ok(Json(ctx.command_instance(id.instance, command, key, wait).await?.into()))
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
    ctx: Context,
    Body { content: Retries { ids }, key }: Body<Retries>,
) -> Answer<Retried> {
    let incidents = ids.iter().map(|id| (id.instance, IncidentId(id.number))).collect();
    let outcomes = ctx.retry_incidents(incidents, key).await?.into_iter().zip(&ids);
    let refused: Vec<_> = outcomes
        .filter_map(|(outcome, &id)| Some(RefusedRetry { id, problem: outcome.err()?.into() }))
        .collect();
    Ok(Json(Retried { retried: ids.len() - refused.len(), refused }))
}
