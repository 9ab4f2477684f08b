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
use weir_dispatcher::external::is_same;
use weir_engine::{InstanceId, Selection, Variables};
use weir_store::query::Instance;
use weir_store::{Accepted, Action, Address, Receiver, Request};

use super::errors::{invalid, unsupported};
use super::typed::{TypedMap, WithVariables, show_all};
use super::wire::{Text, check_tenant};
use super::{Routes, instances};
use crate::access::only;
use crate::sending::{Sending, correlation, has_stopped_waiting};
use crate::{App, AppState, Body, Caller, Problem, Who};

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
    let Body { content: message, key } = body;
    check_tenant(&caller, Text::filled(message.tenant_id).as_deref())?;
    let (wants_result, wants_variables) =
        (message.result_enabled == Some(true), message.variables_in_result_enabled == Some(true));
    if wants_variables && !wants_result {
        return Err(invalid("variablesInResultEnabled needs resultEnabled"));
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
    let triggered = message.process_variables_to_triggered_scope.0;
    let sending = Sending { address, variables, locals, triggered, ttl: Duration::ZERO };
    let local_keys = &message.local_correlation_keys.0;
    let delivered = match (message.all, key) {
        (Some(true), Some(_)) => return Err(unsupported("an Idempotency-Key beside `all`")),
        (Some(true), None) => deliver_to_all(&app, &caller, &sending, local_keys).await?,
        (_, key) => vec![app.send_once(&caller, key, || choose(&app, &caller, &sending, local_keys)).await?],
    };
    if !wants_result {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let mut results = Vec::new();
    for (receiver, accepted) in delivered {
        let instance = app.outcome(&caller, accepted).await?;
        let variables = wants_variables.then(|| show_all(&instance.view.variables, false));
        results.push(WithVariables { fields: result(receiver, &instance), variables });
    }
    Ok(Json(results).into_response())
}

/// For a repeat, the receiver is what the message would find now.
fn result(receiver: Option<Receiver>, instance: &Instance) -> Value {
    let shown = instances::describe(instance);
    match receiver {
        Some(Receiver::StartEvent { definition, .. }) if definition == instance.definition.id => {
            json!({ "resultType": "ProcessDefinition", "processInstance": shown, "execution": null })
        }
        _ => {
            let (id, ended, tenant) = (&shown["id"], &shown["ended"], &shown["tenantId"]);
            let execution = json!({ "id": id, "processInstanceId": id, "ended": ended, "tenantId": tenant });
            json!({ "resultType": "Execution", "execution": execution, "processInstance": null })
        }
    }
}

async fn choose(
    app: &App,
    caller: &Caller,
    sending: &Sending,
    local_keys: &Variables,
) -> Result<(Action, Receiver), Problem> {
    let mut receivers = waiting(app, &sending.address, local_keys).await?;
    if receivers.is_empty() {
        receivers = app.store.message_starts(&sending.address).await?;
    }
    match <[Receiver; 1]>::try_from(receivers) {
        Ok([receiver]) => Ok((sending.to(&receiver, caller), receiver)),
        Err(others) => Err(mismatch(&sending.address.name, others.len())),
    }
}

/// Each receiver has a commit of its own.
async fn deliver_to_all(
    app: &App,
    caller: &Caller,
    sending: &Sending,
    local_keys: &Variables,
) -> Result<Vec<(Option<Receiver>, Accepted)>, Problem> {
    let mut receivers = waiting(app, &sending.address, local_keys).await?;
    receivers.extend(app.store.message_starts(&sending.address).await?);
    let send = async |receiver: Receiver| {
        let reply =
            app.commits.commit(&caller.tenant, Request::new(sending.to(&receiver, caller), None)).await;
        reply.map(|accepted| (Some(receiver), accepted))
    };
    let mut replies: Vec<_> = stream::iter(receivers).map(send).buffered(DELIVERIES_AT_ONCE).collect().await;
    replies.retain(|reply| !reply.as_ref().is_err_and(has_stopped_waiting));
    let (reached, all) = (replies.iter().filter(|reply| reply.is_ok()).count(), replies.len());
    replies.into_iter().collect::<Result<_, _>>().map_err(|error| match Problem::from(error) {
        problem if reached == 0 => problem,
        problem => Problem::unavailable(
            "partly_delivered",
            format!(
                "the message reached {reached} of {all} receivers; another failed with: {}",
                problem.detail()
            ),
        ),
    })
}

async fn waiting(app: &App, address: &Address, local_keys: &Variables) -> Result<Vec<Receiver>, Problem> {
    let found = app.subscribers(address, MOST_RECEIVERS + 1).await?.ok_or_else(|| {
        Problem::unavailable(
            "timed_out",
            "held messages are still on their way to the receivers; repeat the request",
        )
    })?;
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
    let owners = app
        .store
        .owners(&address.tenant, &wanted.iter().map(|(instance, ..)| *instance).collect::<Vec<_>>())
        .await?;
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
