//! Starting instances: one, a batch, or those whose conditional start events hold.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_engine::{Start, Variables};
use weir_runtime::NotCommitted;
use weir_store::{Accepted, Action, CommitError, DefinitionRef, NewInstance, Refusal, Request, Version};

use super::ids::Id;
use super::instance::{Instance, Wait};
use super::{AppState, Body, Caller, Name, Problem, Query, Routes, Who, bounded};

const MAX_BATCH: usize = 1_000;

pub fn routes() -> Routes {
    Routes::new()
        .open_to(Who::PRODUCERS, routes!(start_instance))
        .open_to(Who::PRODUCERS, routes!(start_batch))
        .open_to(Who::PRODUCERS, routes!(start_by_condition))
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
    post, path = "/instances", params(Wait),
    request_body = StartRequest, responses((status = CREATED, body = Instance)),
)]
async fn start_instance(
    State(app): AppState,
    caller: Caller,
    Query(wait): Query<Wait>,
    Body { content, key }: Body<StartRequest>,
) -> Result<impl IntoResponse, Problem> {
    let instance =
        app.apply(&caller, Request::new(Action::Start(vec![content.by(&caller)?]), key), wait).await?;
    Ok((StatusCode::CREATED, [(header::LOCATION, format!("/v1/instances/{}", instance.id.0))], instance))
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
    State(app): AppState,
    caller: Caller,
    Body { content: Batch { items }, key }: Body<Batch>,
) -> Result<(StatusCode, Json<Started>), Problem> {
    let starts = items
        .into_iter()
        .enumerate()
        .map(|(item, start)| start.by(&caller).map_err(|problem| problem.of_item(item)));
    let starts = starts.collect::<Result<_, _>>()?;
    match app.commits.commit(&caller.tenant, Request::new(Action::Start(starts), key)).await {
        Ok(accepted) => Ok((StatusCode::CREATED, Json(accepted.into()))),
        Err(NotCommitted::Failed(CommitError::Refused(
            refusal @ (Refusal::UnknownDefinition { item, .. } | Refusal::NotStarted { item, .. }),
        ))) => Err(Problem::from(refusal).of_item(item)),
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
async fn start_by_condition(
    State(app): AppState,
    caller: Caller,
    Body { content, key }: Body<Facts>,
) -> Result<Json<Started>, Problem> {
    let events = app.store.conditional_starts(&caller.tenant, &content.variables).await?;
    let start = Start {
        business_key: content.business_key.map(Into::into),
        variables: content.variables,
        user: Some(caller.user),
        ..Start::default()
    };
    let starts =
        events.into_iter().map(|(definition, node)| NewInstance::at(definition, node, start.clone()));
    Ok(Json(
        app.commits.commit(&caller.tenant, Request::new(Action::Start(starts.collect()), key)).await?.into(),
    ))
}
