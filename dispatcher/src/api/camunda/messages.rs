//! Messages and signals. As in Camunda, a message is never held, and finds no suspended instance.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::{InstanceId, Selection, Variables};
use weir_store::{Accepted, Address, Receiver, Request};

use super::errors::{invalid, unsupported};
use super::typed::{TypedMap, WithVariables, show_all};
use super::wire::{Text, check_tenant};
use super::{Routes, instances};
use crate::api::access::only;
use crate::api::sending::{Sending, correlation, has_stopped_waiting};
use crate::api::{App, AppState, Body, Caller, Problem, Who};
use crate::external::is_same;

const MOST_RECEIVERS: usize = 10_000;
const DELIVERIES_AT_ONCE: usize = 256;

pub fn routes() -> Routes {
    Router::new()
        .route("/message", only(Who::PRODUCERS, post(correlate)))
        .route("/signal", only(Who::PRODUCERS, post(broadcast)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    message_name: Text,
    business_key: Option<Text>,
    process_instance_id: Option<Text>,
    tenant_id: Option<Text>,
    #[serde(default)]
    correlation_keys: TypedMap,
    #[serde(default)]
    local_correlation_keys: TypedMap,
    #[serde(default)]
    process_variables: TypedMap,
    #[serde(default)]
    process_variables_local: TypedMap,
    #[serde(default)]
    process_variables_to_triggered_scope: TypedMap,
    all: Option<bool>,
    result_enabled: Option<bool>,
    variables_in_result_enabled: Option<bool>,
}

async fn correlate(State(app): AppState, caller: Caller, body: Body<Message>) -> Result<Response, Problem> {
    let message = body.content;
    check_tenant(&caller, Text::filled(message.tenant_id).as_deref())?;
    let (wants_result, wants_variables) =
        (message.result_enabled == Some(true), message.variables_in_result_enabled == Some(true));
    if wants_variables && !wants_result {
        return Err(invalid("variablesInResultEnabled needs resultEnabled"));
    }
    if !message.process_variables_to_triggered_scope.0.is_empty() {
        return Err(unsupported("processVariablesToTriggeredScope"));
    }
    let address = Address {
        tenant: caller.tenant.clone(),
        name: message.message_name.0,
        instance: Text::filled(message.process_instance_id)
            .map(|id| InstanceId(id.parse().unwrap_or_default())),
        business_key: Text::filled(message.business_key),
        correlation: correlation(&message.correlation_keys.0)?,
    };
    let (variables, locals) = (message.process_variables.0, message.process_variables_local.0);
    let sending = Sending { address, variables, locals, ttl: Duration::ZERO };
    let delivered =
        deliver(&app, &caller, &sending, &message.local_correlation_keys.0, message.all == Some(true))
            .await?;
    if !wants_result {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let mut results = Vec::new();
    for (receiver, accepted) in delivered {
        let instance = app.outcome(&caller, accepted).await?;
        let variables = wants_variables.then(|| show_all(&instance.view.variables, false));
        results.push(WithVariables { fields: result(&receiver, instances::describe(&instance)), variables });
    }
    Ok(Json(results).into_response())
}

fn result(receiver: &Receiver, instance: Value) -> Value {
    match receiver {
        Receiver::StartEvent { .. } => {
            json!({ "resultType": "ProcessDefinition", "processInstance": instance, "execution": null })
        }
        Receiver::Waiting { .. } => {
            let (id, ended, tenant) = (&instance["id"], &instance["ended"], &instance["tenantId"]);
            let execution = json!({ "id": id, "processInstanceId": id, "ended": ended, "tenantId": tenant });
            json!({ "resultType": "Execution", "execution": execution, "processInstance": null })
        }
    }
}

async fn deliver(
    app: &App,
    caller: &Caller,
    sending: &Sending,
    local_keys: &Variables,
    to_all: bool,
) -> Result<Vec<(Receiver, Accepted)>, Problem> {
    loop {
        let mut receivers = waiting(app, &sending.address, local_keys).await?;
        if to_all || receivers.is_empty() {
            receivers.extend(app.store.message_starts(&sending.address).await?);
        }
        if !to_all && receivers.len() != 1 {
            return Err(mismatch(&sending.address.name, receivers.len()));
        }
        let send = async |receiver: Receiver| {
            let reply = app.commits.commit(Request::new(sending.to(&receiver, caller), None)).await;
            reply.map(|accepted| (receiver, accepted))
        };
        let mut replies: Vec<_> =
            stream::iter(receivers).map(send).buffered(DELIVERIES_AT_ONCE).collect().await;
        replies.retain(|reply| !reply.as_ref().is_err_and(has_stopped_waiting));
        if to_all || !replies.is_empty() {
            return Ok(replies.into_iter().collect::<Result<_, _>>()?);
        }
    }
}

async fn waiting(app: &App, address: &Address, local_keys: &Variables) -> Result<Vec<Receiver>, Problem> {
    let found = app.subscribers(address, MOST_RECEIVERS + 1).await?.unwrap_or_default();
    if found.len() > MOST_RECEIVERS {
        let detail = format!(
            "more than {MOST_RECEIVERS} executions wait for this message; narrow it, or send a signal"
        );
        return Err(Problem::conflict("ambiguous_message", detail));
    }
    let selection = Selection { names: Some(local_keys.keys().cloned().collect()), own_only: true };
    let wanted = found
        .iter()
        .filter_map(Receiver::subscription)
        .map(|(instance, id)| (instance, Some(id.0), &selection));
    let wanted: Vec<_> = wanted.collect();
    let owners = app.store.owners(&wanted.iter().map(|(instance, ..)| *instance).collect::<Vec<_>>()).await?;
    let locals = if local_keys.is_empty() { Vec::new() } else { app.store.read_variables(&wanted).await? };
    let fits = |place: usize| {
        let has = |(name, value)| {
            locals[place].as_ref().and_then(|all| all.get(name)).is_some_and(|it| is_same(it, value))
        };
        owners.get(&wanted[place].0).is_some_and(|owner| !owner.is_suspended) && local_keys.iter().all(has)
    };
    Ok(found
        .iter()
        .enumerate()
        .filter(|(place, _)| fits(*place))
        .map(|(_, receiver)| receiver.clone())
        .collect())
}

/// Clients look for Camunda's words to tell these from other errors.
fn mismatch(name: &str, receivers: usize) -> Problem {
    let (code, cause) = match receivers {
        0 => ("no_receiver", "No process definition or execution matches the parameters".to_owned()),
        _ => (
            "ambiguous_message",
            format!("{receivers} executions or definitions match; narrow it, or set `all`"),
        ),
    };
    Problem::conflict(
        code,
        format!("MismatchingMessageCorrelationException: Cannot correlate message '{name}': {cause}"),
    )
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Signal {
    name: Text,
    #[serde(default)]
    variables: TypedMap,
    tenant_id: Option<Text>,
    execution_id: Option<Text>,
}

async fn broadcast(State(app): AppState, caller: Caller, body: Body<Signal>) -> Result<StatusCode, Problem> {
    let Signal { name, variables, tenant_id, execution_id } = body.content;
    check_tenant(&caller, Text::filled(tenant_id).as_deref())?;
    if Text::filled(execution_id).is_some() {
        return Err(unsupported("a signal for one executionId"));
    }
    app.signal(&caller, name.0, variables.0, body.key).await?;
    Ok(StatusCode::NO_CONTENT)
}
