//! Sending messages and signals.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::Variables;
use weir_runtime::use_cases::{Context, OutgoingMessage, correlation_keys};
use weir_store::messages::Address;

use crate::app::Routes;
use crate::http::{Body, Cost, Id, Name, Period, Problem, Who, bounded, null_as_default};

const DEFAULT_TTL: Duration = Duration::from_secs(3_600);
const LONGEST_TTL: Duration = Duration::from_secs(366 * 86_400);

pub fn register(routes: &mut Routes) {
    routes.add(Who::PRODUCERS, Cost::Command, routes!(send_message));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(send_signal));
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Message {
    name: Name,
    instance_id: Option<Id>,
    business_key: Option<Name>,
    /// Process variables that the receiving instance must have, with these values.
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    correlation_keys: Variables,
    /// Set in the receiving instance.
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    /// How long it is held if nothing waits for it yet: one hour by default. With 0 it is refused.
    ttl: Option<Period>,
    /// If several wait for it, deliver it to one of them instead of refusing it.
    #[serde(default, deserialize_with = "null_as_default")]
    any: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    /// False if the message is held.
    delivered: bool,
    /// The instance that received it, or that it started.
    instance_id: Option<Id>,
}

/// Sends a message to the instance that waits for it, or else to its start event.
#[utoipa::path(
    post, path = "/messages", request_body = Message,
    responses(
        (status = OK, description = "Delivered", body = Receipt),
        (status = ACCEPTED, description = "Held", body = Receipt),
    ),
)]
async fn send_message(
    ctx: Context,
    Body { content: message, key }: Body<Message>,
) -> Result<(StatusCode, Json<Receipt>), Problem> {
    let ttl = message.ttl.map_or(DEFAULT_TTL, |Period(ttl)| ttl);
    if ttl > LONGEST_TTL {
        return Err(Problem::invalid("ttl: expected at most 366 days"));
    }
    let address = Address {
        tenant: ctx.caller.tenant.clone(),
        name: message.name.0,
        instance: message.instance_id.map(Id::instance),
        business_key: message.business_key.map(Into::into),
        correlation: correlation_keys(&message.correlation_keys)?,
    };
    let (locals, triggered) = Default::default();
    let outgoing = OutgoingMessage { address, variables: message.variables, locals, triggered, ttl };
    let accepted = ctx.send_message(&outgoing, message.any, key).await?;
    let instance_id = accepted.instances.first().map(|id| Id(id.0));
    let status = if instance_id.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, Json(Receipt { delivered: instance_id.is_some(), instance_id })))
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
    ctx: Context,
    Body { content: Signal { name: Name(name), variables }, key }: Body<Signal>,
) -> Result<(StatusCode, Json<Broadcast>), Problem> {
    let delivered = ctx.send_signal(name, variables, key).await?;
    Ok((if delivered { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(Broadcast { delivered })))
}
