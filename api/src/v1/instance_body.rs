//! An instance as `/v1` shows it, and the `wait` parameter of the routes that answer with one.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use weir_engine::{Status, Variables};
use weir_runtime::repository;
use weir_runtime::use_cases::LongPoll;

use super::jobs::Attempts;
use super::paging::Query;
use crate::http::{Deadline, Id, InnerId, Period, Problem, Time};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    id: Id,
    key: String,
    version: i32,
    definition_id: Id,
    business_key: Option<String>,
    /// The instance whose call activity started this one.
    parent_id: Option<Id>,
    priority: i32,
    state: Stage,
    /// The ids of the elements at which it waits.
    #[schema(value_type = Vec<String>)]
    active: Vec<Arc<str>>,
    #[schema(value_type = Object)]
    variables: Variables,
    incidents: Vec<OpenIncident>,
    /// The jobs whose last attempt failed and that will be tried again.
    failed_jobs: Vec<FailedJob>,
    started_at: Time,
    ended_at: Option<Time>,
    timing: Timing,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    Active,
    Suspended,
    Completed,
    Cancelled,
}

impl From<Status> for Stage {
    fn from(status: Status) -> Self {
        match status {
            Status::Active => Self::Active,
            Status::Completed => Self::Completed,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct OpenIncident {
    id: InnerId,
    element_id: String,
    message: String,
    created_at: Time,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct FailedJob {
    id: InnerId,
    element_id: String,
    #[serde(flatten)]
    attempts: Attempts,
}

/// The instance's elapsed time, split three ways.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Timing {
    queue_wait_ms: f64,
    handler_ms: f64,
    /// For people, events, timers and called instances.
    waiting_ms: f64,
}

impl From<repository::Instance> for Instance {
    fn from(instance: repository::Instance) -> Self {
        let repository::Instance { id, definition, view, .. } = instance;
        let milliseconds = |time: Duration| time.as_micros() as f64 / 1e3;
        let incidents = view.incidents.into_iter().map(|incident| OpenIncident {
            id: InnerId::new(id.0, incident.id.0),
            element_id: incident.element_id.to_string(),
            message: incident.message,
            created_at: Time(incident.created_at),
        });
        let failed_jobs = view.failed_jobs.iter().map(|job| FailedJob {
            id: InnerId::new(id.0, job.id),
            element_id: job.element_id.to_string(),
            attempts: job.into(),
        });
        Self {
            id: Id(id.0),
            key: definition.process.key.clone(),
            version: definition.version,
            definition_id: Id(definition.id.0.into()),
            business_key: instance.business_key,
            parent_id: instance.parent.map(|parent| Id(parent.0)),
            priority: instance.priority,
            state: if view.suspended { Stage::Suspended } else { view.status.into() },
            active: view.active,
            variables: view.variables,
            incidents: incidents.collect(),
            failed_jobs: failed_jobs.collect(),
            started_at: Time(instance.started_at),
            ended_at: instance.ended_at.map(Time),
            timing: Timing {
                queue_wait_ms: milliseconds(view.timing.queue_wait),
                handler_ms: milliseconds(view.timing.handler),
                waiting_ms: milliseconds(view.timing.waiting),
            },
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct WaitParams {
    /// Answer only once the instance has ended, or it or one that it called has an incident or waits
    /// for a person or a message, but after this long at the latest. At most 10 minutes are waited.
    wait: Option<Period>,
}

pub struct Wait(pub Option<LongPoll>);

impl<S: Sync> FromRequestParts<S> for Wait {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let Query(WaitParams { wait }) = Query::from_request_parts(parts, state).await?;
        Ok(Self(wait.zip(parts.extensions.get::<Deadline>().cloned()).map(|(Period(timeout), deadline)| {
            LongPoll { timeout, before_waiting: Box::new(move |wait| deadline.extend_for_wait(wait)) }
        })))
    }
}
