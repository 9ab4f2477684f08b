//! An instance as clients see it, and the two things that routes do with one: read it, command it.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};
use utoipa::{IntoParams, ToSchema};
use weir_engine::{Command, InstanceId, Status, Variables};
use weir_store::query::Called;
use weir_store::{Action, IdempotencyKey, Refusal, Request, query};

use super::ids::{Id, InnerId};
use super::jobs::Attempts;
use super::task_users::Known;
use super::values::Period;
use super::{App, Caller, Problem, Time};
use crate::admission::will_wait;

const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// Polling only makes up for lost news, and thousands of requests may be waiting.
const FIRST_POLL: Duration = Duration::from_millis(250);
/// No news tells a caller that an instance below it has come to rest.
const FIRST_POLL_OF_CALLER: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_secs(2);
/// A look at an instance with thousands of children is costly, so a pause is at least this many times as long.
const PAUSE_PER_LOOK: u32 = 4;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub id: Id,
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

#[derive(Serialize, ToSchema)]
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

impl From<query::Instance> for Instance {
    fn from(instance: query::Instance) -> Self {
        let query::Instance { id, definition, view, .. } = instance;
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

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// Answer only once the instance has ended, or it or one that it called has an incident or waits
    /// for a person or a message, but after this long at the latest. At most 10 minutes are waited.
    wait: Option<Period>,
}

impl Wait {
    pub fn is_asked(&self) -> bool {
        self.wait.is_some()
    }
}

impl App {
    /// With no more than the caller may see of it.
    pub async fn read(&self, caller: &Caller, id: InstanceId) -> Result<query::Instance, Problem> {
        self.read_knowing(caller, id, &Known::default()).await
    }

    /// To a task user, an instance exists while one of its open tasks is theirs. Check it after
    /// reading anything that only grows, so that nothing shows which was added after they lost the task.
    pub async fn check_may_read(&self, caller: &Caller, id: InstanceId) -> Result<(), Problem> {
        if caller.is_limited_to_own_tasks() && self.visible_task(caller, id, None).await?.is_none() {
            return Err(Refusal::UnknownInstance(id).into());
        }
        Ok(())
    }

    /// `known` is the instance as it was committed a moment ago, which saves the first read.
    pub async fn show(
        &self,
        caller: &Caller,
        id: InstanceId,
        known: Option<query::Instance>,
        Wait { wait }: Wait,
    ) -> Result<Json<Instance>, Problem> {
        let wait = wait.map(|Period(wait)| wait.min(LONGEST_WAIT));
        let watch = wait.map(|wait| (self.hub.watch(id), Instant::now() + wait));
        let mut instance = match known {
            Some(instance) => instance,
            None => self.read(caller, id).await?,
        };
        if let Some(wait) = wait.filter(|_| !instance.view.at_rest) {
            will_wait(wait);
        }
        let calls_others = watch.is_some() && instance.definition.process.calls().next().is_some();
        let mut poll = if calls_others { FIRST_POLL_OF_CALLER } else { FIRST_POLL };
        while let Some((watch, deadline)) = &watch
            && !instance.view.at_rest
            && Instant::now() < *deadline
            && !self.stopping.is_cancelled()
        {
            let _ = timeout_at((Instant::now() + poll).min(*deadline), watch.rested()).await;
            let woke = Instant::now();
            let is_held_up = calls_others
                && woke < *deadline
                && matches!(self.store.called_by(id).await, Ok(Called::AtRest));
            // The request is committed, so a failed look must not make it seem to have failed.
            if let Ok(current) = self.read(caller, id).await {
                instance = current;
            }
            if is_held_up {
                break;
            }
            poll = LONGEST_POLL.min(poll * 2).max(woke.elapsed() * PAUSE_PER_LOOK);
        }
        Ok(Json(instance.into()))
    }

    /// Commits a request for one instance and answers with that instance.
    pub async fn apply(
        &self,
        caller: &Caller,
        request: Request,
        wait: Wait,
    ) -> Result<Json<Instance>, Problem> {
        let accepted = self.commits.commit(&caller.tenant, request).await?;
        let id = *accepted.instances.first().ok_or(Refusal::KeyReused)?;
        self.show(caller, id, accepted.started.map(|started| *started), wait).await
    }
}

impl Caller {
    pub fn command(&self, instance: InstanceId, command: Command, key: Option<IdempotencyKey>) -> Request {
        Request::new(Action::Command { instance, tenant: Some(self.tenant.clone()), command }, key)
    }
}
