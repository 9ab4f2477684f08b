//! Delivering a message to the one receiver that it is for, or holding it until there is one.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Rejection, Status, Variables};
use weir_store::{Accepted, Action, Address, Receiver, Refusal};

use super::ids::Id;
use super::sending::{Sending, correlation};
use super::values::{Period, null_as_default};
use super::{App, AppState, Body, Caller, Name, Problem, Routes, Who, bounded};

const DEFAULT_TTL: Duration = Duration::from_secs(3_600);
const LONGEST_TTL: Duration = Duration::from_secs(366 * 86_400);
/// How many of the receivers an ambiguous message's refusal names.
const RECEIVERS_SHOWN: usize = 10;

pub fn routes() -> Routes {
    Routes::new().open_to(Who::PRODUCERS, routes!(send_message))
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

fn receipt(accepted: Accepted) -> (StatusCode, Json<Receipt>) {
    let instance_id = accepted.instances.first().map(|id| Id(id.0));
    let status = if instance_id.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
    (status, Json(Receipt { delivered: instance_id.is_some(), instance_id }))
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
    State(app): AppState,
    caller: Caller,
    Body { content: message, key }: Body<Message>,
) -> Result<(StatusCode, Json<Receipt>), Problem> {
    let (address, ttl) = (message.address(&caller)?, message.ttl.map_or(DEFAULT_TTL, |Period(ttl)| ttl));
    let sending = Sending {
        address,
        variables: message.variables,
        locals: Variables::new(),
        triggered: Variables::new(),
        ttl,
    };
    let choice = || choose(&app, &caller, &sending, message.any);
    Ok(receipt(app.send_once(&caller, key, choice).await?.1))
}

impl Message {
    fn address(&self, caller: &Caller) -> Result<Address, Problem> {
        if self.ttl.is_some_and(|Period(ttl)| ttl > LONGEST_TTL) {
            return Err(Problem::invalid("invalid_request", "ttl: expected at most 366 days"));
        }
        Ok(Address {
            tenant: caller.tenant.clone(),
            name: self.name.0.clone(),
            instance: self.instance_id.map(Id::instance),
            business_key: self.business_key.clone().map(Into::into),
            correlation: correlation(&self.correlation_keys)?,
        })
    }
}

/// What comes with the action must be kept until that is committed.
async fn choose(
    app: &App,
    caller: &Caller,
    sending: &Sending,
    any: bool,
) -> Result<(Action, impl Send + use<>), Problem> {
    let address = &sending.address;
    let (waiting, reservation) = if any {
        app.any_subscriber(address).await?.unzip()
    } else {
        (app.subscribers(address, RECEIVERS_SHOWN).await?, None)
    };
    let mut receivers = match waiting {
        Some(none) if none.is_empty() && address.instance.is_none() => {
            app.store.message_starts(address).await?
        }
        waiting => waiting.unwrap_or_default(),
    };
    receivers.truncate(if any { 1 } else { RECEIVERS_SHOWN });
    let action = match receivers.as_slice() {
        [] => hold(app, caller, sending).await?,
        [receiver] => sending.to(receiver, caller),
        several => return Err(ambiguous(&address.name, several)),
    };
    Ok((action, reservation))
}

async fn hold(app: &App, caller: &Caller, sending: &Sending) -> Result<Action, Problem> {
    let Sending { address, variables, ttl, .. } = sending;
    if let Some(instance) = address.instance
        && app.read(caller, instance).await?.view.status != Status::Active
    {
        return Err(Refusal::Rejected(Rejection::Ended).into());
    }
    if ttl.is_zero() {
        return Err(Problem::conflict(
            "no_receiver",
            format!("nothing waits for this {:?} message", address.name),
        ));
    }
    Ok(Action::HoldMessage { address: address.clone(), variables: variables.clone(), ttl: *ttl })
}

fn ambiguous(name: &str, receivers: &[Receiver]) -> Problem {
    let choices = receivers.iter().map(|receiver| match receiver {
        Receiver::Waiting { instance, element_id, .. } => {
            json!({ "instanceId": Id(instance.0), "elementId": element_id })
        }
        Receiver::StartEvent { definition, .. } => json!({ "definitionId": Id(definition.0.into()) }),
    });
    let detail = format!(
        "several receivers wait for this {name:?} message; narrow it with instanceId, businessKey or correlationKeys, or set `any`"
    );
    Problem::conflict("ambiguous_message", detail).with("choices", choices.collect::<Vec<_>>())
}
