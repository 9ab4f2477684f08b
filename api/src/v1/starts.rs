//! Starting instances: one, a batch, those whose conditional start events hold, or through the start queue.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Start, Variables};
use weir_runtime::Refusal;
use weir_runtime::commit::{Accepted, NewInstance};
use weir_runtime::use_cases::{Caller, Context, UseCaseError};
use weir_store::definitions::{DefinitionRef, Version};

use super::instance_body::{Instance, Wait, WaitParams};
use crate::app::{App, Routes};
use crate::http::{Answer, Body, Cost, Id, Name, Problem, Who, bounded};

const MAX_BATCH: usize = 1_000;

pub fn register(routes: &mut Routes) {
    routes.add(Who::PRODUCERS, Cost::Command, routes!(start_instance));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(start_batch));
    routes.add(Who::PRODUCERS, Cost::Command, routes!(start_by_condition));
    routes.add(Who::PRODUCERS, Cost::Expensive, routes!(get_start_queue));
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StartRequest {
    /// The id of the process.
    key: Name,
    /// The latest, if absent.
    version: Option<i32>,
    business_key: Option<Name>,
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
    /// Jobs of a higher priority are served first.
    priority: Option<i32>,
    /// The person on whose behalf it starts: the value of the model's `initiator` variable.
    user: Option<Name>,
}

impl StartRequest {
    pub fn by(self, caller: &Caller) -> Result<NewInstance, Problem> {
        let version = self.version.map_or(Version::Latest, Version::Number);
        Ok(NewInstance {
            definition: DefinitionRef::Key { tenant: caller.tenant.clone(), key: self.key.into(), version },
            start: Start {
                business_key: self.business_key.map(Into::into),
                variables: self.variables,
                user: Some(caller.acting_for(self.user)?),
                priority: self.priority.unwrap_or_default(),
                ..Start::default()
            },
        })
    }
}

/// Starts an instance and runs it to its first waits.
#[utoipa::path(
    post, path = "/instances", params(WaitParams),
    request_body = StartRequest, responses((status = CREATED, body = Instance)),
)]
async fn start_instance(
    ctx: Context,
    Wait(wait): Wait,
    Body { content, key }: Body<StartRequest>,
) -> Result<impl IntoResponse, Problem> {
    let accepted = ctx.start_instances(vec![content.by(&ctx.caller)?], key).await?;
    let instance = ctx.affected_instance(accepted, wait).await?;
    let location = [(header::LOCATION, format!("/v1/instances/{}", instance.id))];
    Ok((StatusCode::CREATED, location, Json(Instance::from(instance))))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Batch {
    #[schema(max_items = 1000)]
    #[serde(deserialize_with = "bounded::list::<MAX_BATCH, _, _>")]
    items: Vec<StartRequest>,
}

#[derive(Serialize, ToSchema)]
struct Started {
    items: Vec<StartedInstance>,
}

#[derive(Serialize, ToSchema)]
struct StartedInstance {
    id: Id,
}

impl From<Accepted> for Started {
    fn from(accepted: Accepted) -> Self {
        Self { items: accepted.instances.into_iter().map(|id| StartedInstance { id: Id(id.0) }).collect() }
    }
}

/// Starts all of the instances or none. The ids come in the order of the items.
#[utoipa::path(post, path = "/instances/batch", request_body = Batch, responses((status = CREATED, body = Started)))]
async fn start_batch(
    ctx: Context,
    Body { content: Batch { items }, key }: Body<Batch>,
) -> Result<(StatusCode, Json<Started>), Problem> {
    let start = |(item, request): (_, StartRequest)| request.by(&ctx.caller).map_err(|it| it.of_item(item));
    let starts = items.into_iter().enumerate().map(start).collect::<Result<_, _>>()?;
    match ctx.start_instances(starts, key).await {
        Ok(accepted) => Ok((StatusCode::CREATED, Json(accepted.into()))),
        Err(UseCaseError::Refused(
            refusal @ (Refusal::UnknownDefinition { item, .. } | Refusal::NotStarted { item, .. }),
        )) => Err(Problem::from(refusal).of_item(item)),
        Err(error) => Err(error.into()),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Facts {
    business_key: Option<Name>,
    #[serde(default, deserialize_with = "bounded::variables")]
    #[schema(value_type = Option<Object>)]
    variables: Variables,
}

/// Starts an instance at each conditional start event whose condition holds for these variables.
#[utoipa::path(post, path = "/conditions", request_body = Facts, responses((status = OK, body = Started)))]
async fn start_by_condition(ctx: Context, Body { content, key }: Body<Facts>) -> Answer<Started> {
    let start = Start {
        business_key: content.business_key.map(Into::into),
        variables: content.variables,
        user: Some(ctx.caller.user.clone()),
        ..Start::default()
    };
    Ok(Json(ctx.start_by_condition(start, key).await?.into()))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Queues {
    queue: String,
    dead_letter_queue: String,
}

/// Names the RabbitMQ queue that takes start requests, and the one for those that are refused.
#[utoipa::path(get, path = "/start-queue", responses((status = OK, body = Queues)))]
async fn get_start_queue(State(app): State<Arc<App>>) -> Answer<Queues> {
    let broker = app.broker_for("the start queue")?;
    Ok(Json(Queues { queue: broker.start_queue(), dead_letter_queue: broker.dead_letter_queue() }))
}
