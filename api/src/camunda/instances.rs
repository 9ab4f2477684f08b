//! Reading, suspending and deleting process instances. As in Camunda, one that has ended is not found.

use axum::Json;
use axum::http::StatusCode;
use axum::routing::{delete, get, put};
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::{Rejection, Status};
use weir_runtime::Refusal;
use weir_runtime::repository::Instance;
use weir_runtime::use_cases::{Context, UseCaseError};
use weir_store::instances::search::InstanceFilter;
use weir_store::search::{Criteria, Window};

use super::errors::{Result, invalid, unsupported};
use super::filter::Test::*;
use super::filter::{Fields, ListFilter, VARIABLES, comparable};
use super::params::Params;
use super::scalars::{definition_id, lenient_instance_id, tenant_id};
use crate::app::Routes;
use crate::http::{Body, Cost, Id, Name, PathId, Remark, Who};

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

pub fn register(routes: &mut Routes) {
    routes.at("/process-instance", Who::READERS, Cost::Expensive, get(list).post(list));
    routes.at("/process-instance/count", Who::READERS, Cost::Expensive, get(list).post(list));
    routes.at("/process-instance/{id}", Who::TASK_READERS, Cost::Lookup, get(read));
    routes.at("/process-instance/{id}", Who::PRODUCERS, Cost::Command, delete(cancel));
    routes.at("/process-instance/{id}/suspended", Who::OPERATORS, Cost::Command, put(put_suspended));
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

async fn read(ctx: Context, PathId(id): PathId<Id>) -> Result<Json<Value>> {
    Ok(Json(describe(&ctx.running_instance(id.instance()).await?)))
}

async fn list(ctx: Context, params: Params) -> Result<Json<Value>> {
    let only_id = params.values.get("processInstanceIds").filter(|ids| ids.len() == 1);
    let criteria = Criteria {
        tenant: ctx.caller.tenant.clone(),
        instance: only_id.map(|ids| lenient_instance_id(&ids[0])),
        key: params.get("processDefinitionKey"),
        business_key: params.get("businessKey"),
        ..Criteria::default()
    };
    let parent = params.get("superProcessInstance").map(lenient_instance_id);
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
    let mut list = ListFilter::new(&ctx.caller, params, &FIELDS)?;
    for state in ["active", "suspended"] {
        let filter = InstanceFilter { state: Some(state), parent, ..InstanceFilter::default() };
        let mut next = Some(None);
        while let Some(after) = list.next_page(next)? {
            let window = Window { after, limit: 500, ..Window::default() };
            let page = ctx.repository.search_instances(&criteria, &filter, window).await?;
            next = page.next.map(Some);
            list.offer(page.items.iter().map(item));
        }
    }
    list.answer()
}

async fn cancel(ctx: Context, PathId(id): PathId<Id>, mut params: Params) -> Result<StatusCode> {
    if params.take_flag("skipSubprocesses", false)? {
        return Err(unsupported("skipSubprocesses"));
    }
    let reason = params.take("deleteReason").map(Remark::try_from).transpose().map_err(invalid)?;
    let must_exist = params.take_flag("failIfNotExists", true)?;
    match ctx.cancel_instance(id.instance(), ctx.caller.actor(None::<Name>, reason)?, None).await {
        Err(UseCaseError::Refused(Refusal::UnknownInstance(_) | Refusal::Rejected(Rejection::Ended)))
            if !must_exist => {}
        outcome => drop(outcome?),
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct Suspension {
    suspended: bool,
}

async fn put_suspended(
    ctx: Context,
    PathId(id): PathId<Id>,
    Body { content, key }: Body<Suspension>,
) -> Result<StatusCode> {
    ctx.set_suspended(id.instance(), content.suspended, None, key).await?;
    Ok(StatusCode::NO_CONTENT)
}
