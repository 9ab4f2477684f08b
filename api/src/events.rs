//! Turning a tenant's events on and off.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_broker::Topics;

use super::{AppState, Body, Caller, Problem, Routes, Who};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::READERS, routes!(get_events)).open_to(Who::OPERATORS, routes!(set_events))
}

#[derive(Serialize, ToSchema)]
struct Events {
    enabled: bool,
    /// The RabbitMQ topic exchange to bind a queue to.
    exchange: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EventsChange {
    enabled: bool,
}

/// Says whether the tenant's events are published, and where.
#[utoipa::path(get, path = "/events", responses((status = OK, body = Events)))]
async fn get_events(State(app): AppState, caller: Caller) -> Result<Json<Events>, Problem> {
    let enabled = app.store.event_tenants().await?.iter().any(|tenant| tenant == caller.tenant.as_str());
    Ok(Json(Events { enabled, exchange: app.broker.topic(caller.tenant.as_str()) }))
}

/// Turns the tenant's events on or off. Either way the exchange exists afterwards.
#[utoipa::path(put, path = "/events", request_body = EventsChange, responses((status = OK, body = Events)))]
async fn set_events(
    State(app): AppState,
    caller: Caller,
    Body { content: EventsChange { enabled }, .. }: Body<EventsChange>,
) -> Result<Json<Events>, Problem> {
    let exchange = app.broker.topic(caller.tenant.as_str());
    if let Err(error) = Topics::new(app.broker.clone()).declare([caller.tenant.as_str()].into_iter()).await {
        tracing::warn!(%error, exchange, "can't declare an exchange");
        return Err(Problem::unavailable("broker_unavailable", "RabbitMQ is unavailable"));
    }
    app.store.set_events(&caller.tenant, enabled).await?;
    Ok(Json(Events { enabled, exchange }))
}
