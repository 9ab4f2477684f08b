//! Messages and signals. As in Camunda, a message is never held, and finds no suspended instance.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde::Deserialize;
use serde_json::{Value, json};
use weir_runtime::repository::Instance;
use weir_runtime::use_cases::{Context, OutgoingMessage, correlation_keys};
use weir_store::messages::{Address, Receiver};

use super::errors::{Result, invalid, unsupported};
use super::instances;
use super::scalars::{Text, check_tenant, lenient_instance_id};
use super::typed_values::{TypedValues, WithVariables, show_all};
use crate::app::Routes;
use crate::http::{Body, Cost, Who};

pub fn register(routes: &mut Routes) {
    routes.at("/message", Who::PRODUCERS, Cost::Command, post(correlate));
    routes.at("/signal", Who::PRODUCERS, Cost::Command, post(broadcast));
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    message_name: Text,
    business_key: Option<Text>,
    process_instance_id: Option<Text>,
    tenant_id: Option<Text>,
    #[serde(default)]
    correlation_keys: TypedValues,
    #[serde(default)]
    local_correlation_keys: TypedValues,
    #[serde(default)]
    process_variables: TypedValues,
    #[serde(default)]
    process_variables_local: TypedValues,
    #[serde(default)]
    process_variables_to_triggered_scope: TypedValues,
    all: Option<bool>,
    result_enabled: Option<bool>,
    variables_in_result_enabled: Option<bool>,
}

async fn correlate(ctx: Context, body: Body<Message>) -> Result<Response> {
    let Body { content: message, key } = body;
    check_tenant(&ctx.caller, Text::filled(message.tenant_id).as_deref())?;
    let (wants_result, wants_variables) =
        (message.result_enabled == Some(true), message.variables_in_result_enabled == Some(true));
    if wants_variables && !wants_result {
        return Err(invalid("variablesInResultEnabled needs resultEnabled"));
    }
    let address = Address {
        tenant: ctx.caller.tenant.clone(),
        name: message.message_name.0,
        instance: Text::filled(message.process_instance_id).map(lenient_instance_id),
        business_key: Text::filled(message.business_key),
        correlation: correlation_keys(&message.correlation_keys.0)?,
    };
    let (variables, locals) = (message.process_variables.0, message.process_variables_local.0);
    let triggered = message.process_variables_to_triggered_scope.0;
    let outgoing = OutgoingMessage { address, variables, locals, triggered, ttl: Duration::ZERO };
    let local_keys = &message.local_correlation_keys.0;
    let delivered = match (message.all, key) {
        (Some(true), Some(_)) => return Err(unsupported("an Idempotency-Key beside `all`")),
        (Some(true), None) => ctx.correlate_message_to_all(&outgoing, local_keys).await?,
        (_, key) => vec![ctx.correlate_message(&outgoing, local_keys, key).await?],
    };
    if !wants_result {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let mut results = Vec::new();
    for (receiver, accepted) in delivered {
        let instance = ctx.affected_instance(accepted, None).await?;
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Signal {
    name: Text,
    #[serde(default)]
    variables: TypedValues,
    tenant_id: Option<Text>,
    execution_id: Option<Text>,
}

async fn broadcast(ctx: Context, body: Body<Signal>) -> Result<StatusCode> {
    let Signal { name, variables, tenant_id, execution_id } = body.content;
    check_tenant(&ctx.caller, Text::filled(tenant_id).as_deref())?;
    if Text::filled(execution_id).is_some() {
        return Err(unsupported("a signal for one executionId"));
    }
    ctx.send_signal(name.0, variables.0, body.key).await?;
    Ok(StatusCode::NO_CONTENT)
}
