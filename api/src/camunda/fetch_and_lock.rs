//! `fetchAndLock`, by which an external worker asks for jobs and may wait for them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::post;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::json;
use weir_dispatcher::activation::{Fetch, Filter, Topic, give_back};
use weir_engine::{Selection, Variables};
use weir_runtime::repository::FoundWork;
use weir_runtime::use_cases::{Caller, Context};
use weir_store::jobs::JobOrder;

use super::errors::{Result, invalid, unsupported};
use super::external_tasks;
use super::params::{Direction, Sorting, query_body};
use super::scalars::{Text, WholeNumber, definition_name};
use super::typed_values::{WithVariables, show_all};
use crate::app::{App, Routes};
use crate::http::auth::Schemes;
use crate::http::{Cost, Deadline, Who, null_as_default};

/// Camunda's own limit.
const LONGEST_WAIT: Duration = Duration::from_secs(1_800);
/// A worker that asks for more gets this many.
const MAX_TASKS: u64 = 1_000;
const MAX_TOPICS: usize = 1_000;
/// Of each list in a topic.
const MAX_ITEMS: usize = 1_000;

pub fn register(routes: &mut Routes) {
    routes.at("/external-task/fetchAndLock", Who::WORKERS, Cost::Command, post(fetch_and_lock));
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    worker_id: Text,
    max_tasks: Option<WholeNumber>,
    use_priority: Option<bool>,
    async_response_timeout: Option<WholeNumber>,
    #[serde(default, deserialize_with = "null_as_default")]
    sorting: Vec<Sorting>,
    #[serde(default, deserialize_with = "null_as_default")]
    topics: Vec<Subscription>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subscription {
    topic_name: Text,
    lock_duration: WholeNumber,
    variables: Option<Vec<String>>,
    local_variables: Option<bool>,
    deserialize_values: Option<bool>,
    include_extension_properties: Option<bool>,
    business_key: Option<Text>,
    process_definition_id: Option<Text>,
    process_definition_id_in: Option<Vec<Text>>,
    process_definition_key: Option<Text>,
    process_definition_key_in: Option<Vec<Text>>,
    process_definition_version_tag: Option<Text>,
    #[serde(default, deserialize_with = "null_as_default")]
    process_variables: Variables,
    #[serde(default, deserialize_with = "null_as_default")]
    tenant_id_in: Vec<Text>,
}

async fn fetch_and_lock(
    State(app): State<Arc<App>>,
    Context { caller, .. }: Context,
    headers: HeaderMap,
    Extension(deadline): Extension<Deadline>,
    request: axum::extract::Request,
) -> Result<Json<Vec<WithVariables>>> {
    let request: Request = query_body(request).await?;
    let wait = request.async_response_timeout.unwrap_or_default().milliseconds(0, "asyncResponseTimeout")?;
    if wait > LONGEST_WAIT {
        return Err(invalid(format!(
            "asyncResponseTimeout: expected at most {} ms",
            LONGEST_WAIT.as_millis()
        )));
    }
    if request.topics.len() > MAX_TOPICS {
        return Err(invalid(format!("topics: expected at most {MAX_TOPICS}")));
    }
    let order = order(&request)?;
    // As in Camunda, the last of two subscriptions to one topic counts.
    let by_name: BTreeMap<&str, &Subscription> =
        request.topics.iter().map(|it| (&*it.topic_name.0, it)).collect();
    let topics = by_name.values().filter_map(|subscription| subscription.topic(&caller).transpose());
    let fetch = Fetch {
        tenant: caller.tenant.clone(),
        worker: request.worker_id.0.clone(),
        user: caller.user.clone(),
        most: request.max_tasks.unwrap_or_default().at_least(0, "maxTasks")?.min(MAX_TASKS) as usize,
        order,
        wait,
        topics: topics.collect::<Result<_, _>>()?,
    };
    deadline.extend_for_wait(wait);
    let mut jobs = app.dispatcher.activator.fetch(fetch).await?;
    // The token may have been revoked, or have expired, while the request waited.
    if !jobs.is_empty() && app.access.authenticate(&headers, Schemes::BearerOrBasic).await.is_err() {
        give_back(&app.runtime, std::mem::take(&mut jobs));
    }
    if request.use_priority == Some(true) {
        jobs.sort_by_key(|job| std::cmp::Reverse(job.work.priority));
    }
    let locked = |job: &FoundWork| Some(by_name.get(job.work.job_type.as_deref()?)?.show(job));
    Ok(Json(jobs.iter().filter_map(locked).collect()))
}

fn order(request: &Request) -> Result<JobOrder> {
    if let Some(other) = request.sorting.iter().find(|sorting| sorting.sort_by != "createTime") {
        return Err(unsupported(format_args!("sorting by {}", other.sort_by)));
    }
    Ok(request.sorting.first().map_or(JobOrder::Rank, |sorting| JobOrder::Age {
        newest_first: sorting.sort_order == Direction::Desc,
        priority_first: request.use_priority == Some(true),
    }))
}

impl Subscription {
    /// `None` if it is for other tenants.
    fn topic(&self, caller: &Caller) -> Result<Option<Topic>> {
        let ids = allowed(&self.process_definition_id, &self.process_definition_id_in);
        let keys = allowed(&self.process_definition_key, &self.process_definition_key_in);
        let lists = [&ids, &keys, &self.variables].map(|list| list.as_ref().map_or(0, Vec::len));
        if lists.into_iter().chain([self.process_variables.len()]).any(|length| length > MAX_ITEMS) {
            return Err(invalid(format!("a list in a topic holds at most {MAX_ITEMS} items")));
        }
        let topic = Topic {
            job_type: self.topic_name.0.as_str().into(),
            lock: self.lock_duration.milliseconds(1, "lockDuration")?,
            selection: Selection {
                names: self.variables.clone(),
                own_only: self.local_variables == Some(true),
            },
            filter: Filter {
                business_key: Text::filled(self.business_key.clone()),
                definitions: ids.map(|ids| ids.iter().filter_map(|id| definition_name(id)).collect()),
                keys,
                version_tag: Text::filled(self.process_definition_version_tag.clone()),
                any_variable: self.process_variables.clone(),
            },
        };
        let tenants = &self.tenant_id_in;
        Ok((tenants.is_empty() || tenants.iter().any(|name| name.0 == caller.tenant.as_str()))
            .then_some(topic))
    }

    fn show(&self, job: &FoundWork) -> WithVariables {
        let element = job.work.element.filter(|_| self.include_extension_properties == Some(true));
        let properties = element.map(|element| &job.definition.process[element].jobs.properties);
        let mut fields = external_tasks::describe(job);
        fields["extensionProperties"] = json!(properties.unwrap_or(&BTreeMap::new()));
        WithVariables {
            fields,
            variables: Some(show_all(&job.variables, self.deserialize_values == Some(true))),
        }
    }
}

/// What a filter for one value and a filter for a list of them both let through.
fn allowed(one: &Option<Text>, among: &Option<Vec<Text>>) -> Option<Vec<String>> {
    let among: Vec<String> = among.iter().flatten().map(|text| text.0.clone()).collect();
    match Text::filled(one.clone()) {
        Some(one) => Some(Vec::from_iter((among.is_empty() || among.contains(&one)).then_some(one))),
        None => Some(among).filter(|among| !among.is_empty()),
    }
}
