//! Turning a tenant's events on and off.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_broker::Topics;
use weir_runtime::use_cases::Context;

use crate::app::{App, Routes};
use crate::http::{Answer, Body, Cost, Problem, Who};

pub fn register(routes: &mut Routes) {
    routes.add(Who::READERS, Cost::Expensive, routes!(get_events));
    routes.add(Who::OPERATORS, Cost::Command, routes!(set_events));
}

#[derive(Serialize, ToSchema)]
struct Events {
    enabled: bool,
    /// The RabbitMQ topic exchange to bind a queue to. There is none without RabbitMQ.
    exchange: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EventsChange {
    enabled: bool,
}

/// Says whether the tenant's events are published, and where.
#[utoipa::path(get, path = "/events", responses((status = OK, body = Events)))]
async fn get_events(State(app): State<Arc<App>>, Context { caller, .. }: Context) -> Answer<Events> {
    let enabled =
        app.runtime.store.event_tenants().await?.iter().any(|tenant| tenant == caller.tenant.as_str());
    Ok(Json(Events {
        enabled,
        exchange: app.broker.as_ref().map(|broker| broker.topic(caller.tenant.as_str())),
    }))
}

/// Turns the tenant's events on or off. Either way the exchange exists afterwards.
#[utoipa::path(put, path = "/events", request_body = EventsChange, responses((status = OK, body = Events)))]
async fn set_events(
    State(app): State<Arc<App>>,
    Context { caller, .. }: Context,
    Body { content: EventsChange { enabled }, .. }: Body<EventsChange>,
) -> Answer<Events> {
    let broker = if enabled { Some(app.broker_for("the event feed")?) } else { app.broker.as_ref() };
    let exchange = broker.map(|broker| broker.topic(caller.tenant.as_str()));
    if let Some(broker) = broker
        && let Err(error) = Topics::new(broker.clone()).declare([caller.tenant.as_str()].into_iter()).await
    {
        tracing::warn!(%error, exchange, "can't declare an exchange");
        return Err(Problem::unavailable("broker_unavailable", "RabbitMQ is unavailable"));
    }
    app.runtime.store.set_events(&caller.tenant, enabled).await?;
    Ok(Json(Events { enabled, exchange }))
}
