//! Deploying, as Camunda Modeler does it, and listing deployments.

use axum::Json;
use axum::extract::Request;
use axum::routing::{get, post};
use serde_json::{Map, Value, json};
use weir_runtime::use_cases::{Caller, Context, Upload};
use weir_store::definitions::{DeployOptions, DeploymentRow};

use super::definitions;
use super::errors::{Result, invalid, not_found, unsupported};
use super::filter::Test::*;
use super::filter::{Fields, ListFilter};
use super::params::{Params, flag};
use super::scalars::{check_tenant, tenant_id, time};
use crate::app::Routes;
use crate::http::{Cost, Id, Name, PathId, Who, body};

const SETTINGS: [&str; 6] = [
    "deployment-name",
    "deployment-source",
    "deployment-activation-time",
    "tenant-id",
    "enable-duplicate-filtering",
    "deploy-changed-only",
];

const FIELDS: Fields = Fields {
    filters: &[
        ("id", Is, "id"),
        ("name", Is, "name"),
        ("nameLike", Like, "name"),
        ("source", Is, "source"),
        ("withoutSource", Lacks, "source"),
        ("after", After, "deploymentTime"),
        ("before", Before, "deploymentTime"),
    ],
    sort_keys: &[("id", "id"), ("name", "name"), ("deploymentTime", "deploymentTime")],
};

pub fn register(routes: &mut Routes) {
    routes.at("/deployment/create", Who::OPERATORS, Cost::Expensive, post(create));
    routes.at("/deployment", Who::READERS, Cost::Expensive, get(list));
    routes.at("/deployment/count", Who::READERS, Cost::Expensive, get(list));
    routes.at("/deployment/{id}", Who::READERS, Cost::Lookup, get(read));
}

fn describe(caller: &Caller, row: DeploymentRow) -> Value {
    json!({
        "id": Id(row.id),
        "name": row.name,
        "source": row.source,
        "deploymentTime": time(row.created_at),
        "tenantId": tenant_id(&caller.tenant),
        "links": [],
    })
}

async fn create(ctx: Context, request: Request) -> Result<Json<Value>> {
    let is_setting = |part: &Upload| part.name.as_deref().is_some_and(|name| SETTINGS.contains(&name));
    let (settings, files): (Vec<_>, Vec<_>) =
        body::read_form(request).await?.into_iter().partition(is_setting);
    let setting = |name: &str| {
        let part =
            settings.iter().find(|part| part.name.as_deref() == Some(name) && !part.content.is_empty());
        let text = part.map(|part| Name::try_from(String::from_utf8_lossy(&part.content).into_owned()));
        text.map(|text| text.map(String::from).map_err(|cause| invalid(format!("{name}: {cause}"))))
            .transpose()
    };
    let is_on = |name: &str| setting(name)?.map_or(Ok(false), |text| flag(name, &text));
    check_tenant(&ctx.caller, setting("tenant-id")?.as_deref())?;
    if setting("deployment-activation-time")?.is_some() {
        return Err(unsupported("deployment-activation-time"));
    }
    let changed_only = is_on("deploy-changed-only")?;
    let options = DeployOptions {
        name: setting("deployment-name")?,
        source: setting("deployment-source")?,
        even_unchanged: !changed_only && !is_on("enable-duplicate-filtering")?,
    };
    let (deployed, _) = ctx.deploy_files(models(files)?, &options, None).await?;

    let mut answer = find(&ctx, deployed.id.0).await?;
    let mut listed = Map::new();
    // Under another name Camunda would have deployed anew, so the client needs the ids.
    if deployed.changed || answer["name"] != json!(options.name) {
        let ids: Vec<i32> = deployed.definitions.iter().map(|row| row.id).collect();
        for row in ctx.store.catalog(&ctx.caller.tenant, Some(&ids), None, 0).await? {
            if !(changed_only && deployed.changed) || row.definition.deployment_id == deployed.id.0 {
                listed.insert(definitions::id(&row), definitions::describe(&ctx.caller, &row));
            }
        }
    }
    answer["deployedProcessDefinitions"] = json!(Some(listed).filter(|listed| !listed.is_empty()));
    for kind in ["Case", "Decision", "DecisionRequirements"] {
        answer[format!("deployed{kind}Definitions")] = Value::Null;
    }
    Ok(Json(answer))
}

/// Forms, pictures and the like come along with a model, and take no part in running it.
fn models(mut files: Vec<Upload>) -> Result<Vec<Upload>> {
    let has_ending = |file: &Upload, endings: &[&str]| {
        let name = file.name.as_deref().unwrap_or_default().to_ascii_lowercase();
        endings.iter().any(|ending| name.ends_with(ending))
    };
    let other_models = [".dmn", ".dmn11.xml", ".cmmn", ".cmmn10.xml", ".cmmn11.xml"];
    if let Some(file) = files.iter().find(|file| has_ending(file, &other_models)) {
        return Err(unsupported(format_args!(
            "DMN or CMMN, as in {},",
            file.name.as_deref().unwrap_or_default()
        )));
    }
    files.retain(|file| {
        has_ending(file, &[".bpmn", ".bpmn20.xml"])
            || String::from_utf8_lossy(&file.content).contains("/BPMN/20100524/MODEL")
    });
    if files.is_empty() { Err(invalid("the form holds no BPMN file")) } else { Ok(files) }
}

async fn find(ctx: &Context, id: i64) -> Result<Value> {
    let row = ctx.store.deployments(&ctx.caller.tenant, id.saturating_sub(1), 1).await?.pop();
    let unknown = || not_found("unknown_deployment", format!("there is no deployment {id}"));
    Ok(describe(&ctx.caller, row.filter(|row| row.id == id).ok_or_else(unknown)?))
}

async fn read(ctx: Context, PathId(id): PathId<Id>) -> Result<Json<Value>> {
    find(&ctx, id.0).await.map(Json)
}

async fn list(ctx: Context, params: Params) -> Result<Json<Value>> {
    let (mut list, mut next) = (ListFilter::new(&ctx.caller, params, &FIELDS)?, Some(0));
    while let Some(after) = list.next_page(next)? {
        let rows = ctx.store.deployments(&ctx.caller.tenant, after, 1_000).await?;
        next = rows.last().map(|row| row.id);
        list.offer(rows.into_iter().map(|row| Some(describe(&ctx.caller, row))));
    }
    list.answer()
}
