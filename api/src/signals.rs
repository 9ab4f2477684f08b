//! Broadcasting signals.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::Variables;
use weir_store::{Action, IdempotencyKey, ParkedDeliveries, Request};

use super::ids::Id;
use super::settling::settle;
use super::{App, AppState, Body, Caller, Name, Problem, Routes, Who, bounded};

pub fn routes() -> Routes {
    Routes::new().open_to(Who::PRODUCERS, routes!(send_signal))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Signal {
    name: Name,
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
}

#[derive(Serialize, ToSchema)]
struct Broadcast {
    /// False if some receivers are still to get it.
    delivered: bool,
}

/// Sends a signal to everything that waits for it now.
#[utoipa::path(
    post, path = "/signals", request_body = Signal,
    responses(
        (status = OK, description = "Delivered", body = Broadcast),
        (status = ACCEPTED, description = "Still being delivered", body = Broadcast),
    ),
)]
async fn send_signal(
    State(app): AppState,
    caller: Caller,
    Body { content: Signal { name: Name(name), variables }, key }: Body<Signal>,
) -> Result<(StatusCode, Json<Broadcast>), Problem> {
    let delivered = app.signal(&caller, name, variables, key).await?;
    Ok((if delivered { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(Broadcast { delivered })))
}

impl App {
    /// Returns whether it has reached everything that waited for it. A receiver that has rejected it by
    /// then is an error.
    pub async fn signal(
        &self,
        caller: &Caller,
        name: String,
        variables: Variables,
        key: Option<IdempotencyKey>,
    ) -> Result<bool, Problem> {
        let request = Request::new(Action::Signal { tenant: caller.tenant.clone(), name, variables }, key);
        let Some(signal) = self.commits.commit(&caller.tenant, request).await?.signal else {
            return Ok(true);
        };
        if !settle(async || Ok(!self.store.is_signal_under_way(signal).await?)).await {
            return Ok(false);
        }
        match self.store.parked_deliveries(signal).await {
            Ok(Some(ParkedDeliveries { count, instance, cause })) => {
                let detail = format!(
                    "{count} of the signal's receivers did not take it, and any others did; \
                     instance {instance} has an incident for it: {cause}"
                );
                Err(Problem::conflict("signal_rejected", detail).with("instanceId", Id(instance.0)))
            }
            outcome => Ok(outcome.is_ok()),
        }
    }
}
