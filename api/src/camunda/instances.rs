//! Reading, suspending and deleting process instances. As in Camunda, one that has ended is not found.

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, put};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::{InstanceId, Rejection, Status};
use weir_store::query::{Criteria, Instance, InstanceFilter, Window};
use weir_store::{Accepted, Refusal};

use super::Routes;
use super::errors::{invalid, unsupported};
use super::params::Params;
use super::sieve::{Fields, Sieve, Test::*, VARIABLES, comparable};
use super::wire::{definition_id, tenant_id};
use crate::access::only;
use crate::ids::{Id, PathId};
use crate::values::Remark;
use crate::{App, AppState, Body, Caller, Problem, Who};

const FIELDS: Fields = Fields {
    filters: &[
        ("processInstanceIds", Is, "id"),
        ("businessKey", Is, "businessKey"),
        ("businessKeyLike", Like, "businessKey"),
        ("processDefinitionId", Is, "definitionId"),
        ("processDefinitionKey", Is, "definitionKey"),
        ("processDefinitionKeyIn", Is, "definitionKey"),
        ("processDefinitionKeyNotIn", IsNot, "definitionKey"),
        ("deploymentId", Is, "_deploymentId"),
        ("superProcessInstance", Is, "_parentId"),
        ("rootProcessInstances", Lacks, "_parentId"),
        ("active", Lacks, "suspended"),
        ("suspended", Has, "suspended"),
        ("withIncident", Has, "_incidents"),
        ("activityIdIn", Is, "_active"),
        ("variables", Is, VARIABLES),
    ],
    sort_keys: &[
        ("instanceId", "id"),
        ("definitionKey", "definitionKey"),
        ("definitionId", "definitionId"),
        ("businessKey", "businessKey"),
    ],
};

pub fn routes() -> Routes {
    Router::new()
        .route("/process-instance", only(Who::READERS, get(list).post(list)))
        .route("/process-instance/count", only(Who::READERS, get(list).post(list)))
        .route("/process-instance/{id}", only(Who::TASK_READERS, get(read)))
        .route("/process-instance/{id}", only(Who::PRODUCERS, axum::routing::delete(delete)))
        .route("/process-instance/{id}/suspended", only(Who::OPERATORS, put(put_suspended)))
}

pub fn describe(instance: &Instance) -> Value {
    json!({
        "id": Id(instance.id.0),
        "definitionId": definition_id(&instance.definition),
        "definitionKey": instance.definition.process.key,
        "businessKey": instance.business_key,
        "tenantId": tenant_id(&instance.definition.tenant),
        "ended": instance.view.status != Status::Active,
        "suspended": instance.view.suspended,
        "caseInstanceId": null,
        "links": [],
    })
}

impl App {
    /// The instance that a request has started or changed, also if it has ended.
    pub(super) async fn outcome(&self, caller: &Caller, accepted: Accepted) -> Result<Instance, Problem> {
        match accepted.started {
            Some(instance) => Ok(*instance),
            None => self.read(caller, *accepted.instances.first().ok_or(Refusal::KeyReused)?).await,
        }
    }
}

pub async fn running(app: &App, caller: &Caller, id: InstanceId) -> Result<Instance, Problem> {
    app.check_may_read(caller, id).await?;
    let instance = app.read(caller, id).await?;
    if instance.view.status == Status::Active {
        Ok(instance)
    } else {
        Err(Refusal::Rejected(Rejection::Ended).into())
    }
}

async fn read(State(app): AppState, caller: Caller, PathId(id): PathId<Id>) -> Result<Json<Value>, Problem> {
    Ok(Json(describe(&running(&app, &caller, id.instance()).await?)))
}

async fn list(State(app): AppState, caller: Caller, params: Params) -> Result<Json<Value>, Problem> {
    let number = |id: &String| InstanceId(id.parse().unwrap_or_default());
    let criteria = Criteria {
        tenant: caller.tenant.clone(),
        instance: params
            .values
            .get("processInstanceIds")
            .filter(|ids| ids.len() == 1)
            .map(|ids| number(&ids[0])),
        key: params.get("processDefinitionKey"),
        business_key: params.get("businessKey"),
        ..Criteria::default()
    };
    let parent = params.get("superProcessInstance").as_ref().map(number);
    let compared: Vec<String> = params.variables.iter().map(|comparison| comparison.name.clone()).collect();
    let item = |instance: &Instance| {
        let (mut item, view) = (describe(instance), &instance.view);
        item["_deploymentId"] = json!(Id(instance.definition.deployment.0));
        item["_parentId"] = json!(instance.parent.map(|parent| Id(parent.0)));
        item["_incidents"] = json!(!view.incidents.is_empty());
        item["_active"] = json!(view.active);
        for (name, value) in compared.iter().filter_map(|name| view.variables.get_key_value(name)) {
            item[VARIABLES][name] = comparable(value);
        }
        Some(item)
    };
    let mut sieve = Sieve::new(&caller, params, &FIELDS)?;
    for state in ["active", "suspended"] {
        let filter = InstanceFilter { state: Some(state), parent, ..InstanceFilter::default() };
        let mut next = Some(None);
        while let Some(after) = next
            && sieve.wants_more()?
        {
            let window = Window { after, limit: 500, ..Window::default() };
            let page = app.store.search_instances(&criteria, &filter, window).await?;
            next = page.next.map(Some);
            sieve.offer(page.items.iter().map(item));
        }
    }
    sieve.answer()
}

async fn delete(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    mut params: Params,
) -> Result<StatusCode, Problem> {
    if params.take_flag("skipSubprocesses", false)? {
        return Err(unsupported("skipSubprocesses"));
    }
    let reason = params.take("deleteReason").map(Remark::try_from).transpose().map_err(invalid)?;
    let must_exist = params.take_flag("failIfNotExists", true)?;
    match app.finish(&caller, id.instance(), caller.actor(None, reason)?, None).await {
        Err(problem) if must_exist || !matches!(problem.code(), "unknown_instance" | "instance_ended") => {
            Err(problem)
        }
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

#[derive(Deserialize)]
struct Suspension {
    suspended: bool,
}

async fn put_suspended(
    State(app): AppState,
    caller: Caller,
    PathId(id): PathId<Id>,
    Body { content, key }: Body<Suspension>,
) -> Result<StatusCode, Problem> {
    app.set_suspended(&caller, id.instance(), content.suspended, None, key).await?;
    Ok(StatusCode::NO_CONTENT)
}
