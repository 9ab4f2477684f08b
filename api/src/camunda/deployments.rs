//! Deploying, as Camunda Modeler does it, and listing deployments.

use axum::extract::{Request, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Map, Value, json};
use weir_store::DeployOptions;
use weir_store::query::DeploymentRow;

use super::errors::{invalid, unsupported};
use super::params::{Params, flag};
use super::sieve::{Fields, Sieve, Test::*};
use super::wire::{check_tenant, tenant_id, time};
use super::{Routes, definitions};
use crate::access::only;
use crate::deployments::{Upload, receive_form};
use crate::ids::{Id, PathId};
use crate::{App, AppState, Caller, Name, Problem, Who};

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

pub fn routes() -> Routes {
    Router::new()
        .route("/deployment/create", only(Who::OPERATORS, post(create)))
        .route("/deployment", only(Who::READERS, get(list)))
        .route("/deployment/count", only(Who::READERS, get(list)))
        .route("/deployment/{id}", only(Who::READERS, get(read)))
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

async fn create(State(app): AppState, caller: Caller, request: Request) -> Result<Json<Value>, Problem> {
    let is_setting = |part: &Upload| part.name.as_deref().is_some_and(|name| SETTINGS.contains(&name));
    let (settings, files): (Vec<_>, Vec<_>) = receive_form(request).await?.into_iter().partition(is_setting);
    let setting = |name: &str| {
        let part =
            settings.iter().find(|part| part.name.as_deref() == Some(name) && !part.content.is_empty());
        let text = part.map(|part| Name::try_from(String::from_utf8_lossy(&part.content).into_owned()));
        text.map(|text| text.map(String::from).map_err(|cause| invalid(format!("{name}: {cause}"))))
            .transpose()
    };
    let is_on = |name: &str| setting(name)?.map_or(Ok(false), |text| flag(name, &text));
    check_tenant(&caller, setting("tenant-id")?.as_deref())?;
    if setting("deployment-activation-time")?.is_some() {
        return Err(unsupported("deployment-activation-time"));
    }
    let changed_only = is_on("deploy-changed-only")?;
    let options = DeployOptions {
        name: setting("deployment-name")?,
        source: setting("deployment-source")?,
        even_unchanged: !changed_only && !is_on("enable-duplicate-filtering")?,
    };
    let (deployed, _) = app.deploy(&caller, models(files)?, &options, None).await?;

    let mut answer = find(&app, &caller, deployed.id.0).await?;
    let mut listed = Map::new();
    // Under another name Camunda would have deployed anew, so the client needs the ids.
    if deployed.changed || answer["name"] != json!(options.name) {
        let ids: Vec<i32> = deployed.definitions.iter().map(|row| row.id).collect();
        for row in app.store.catalog(&caller.tenant, Some(&ids), None, 0).await? {
            if !(changed_only && deployed.changed) || row.definition.deployment_id == deployed.id.0 {
                listed.insert(definitions::id(&row), definitions::describe(&caller, &row));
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
fn models(mut files: Vec<Upload>) -> Result<Vec<Upload>, Problem> {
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

async fn find(app: &App, caller: &Caller, id: i64) -> Result<Value, Problem> {
    let row = app
        .store
        .deployments(&caller.tenant, id.saturating_sub(1), 1)
        .await?
        .pop()
        .filter(|row| row.id == id);
    let unknown = || Problem::not_found("unknown_deployment", format!("there is no deployment {id}"));
    Ok(describe(caller, row.ok_or_else(unknown)?))
}

async fn read(State(app): AppState, caller: Caller, PathId(id): PathId<Id>) -> Result<Json<Value>, Problem> {
    find(&app, &caller, id.0).await.map(Json)
}

async fn list(State(app): AppState, caller: Caller, params: Params) -> Result<Json<Value>, Problem> {
    let (mut sieve, mut next) = (Sieve::new(&caller, params, &FIELDS)?, Some(0));
    while let Some(after) = next
        && sieve.wants_more()?
    {
        let rows = app.store.deployments(&caller.tenant, after, 1_000).await?;
        next = rows.last().map(|row| row.id);
        sieve.offer(rows.into_iter().map(|row| Some(describe(&caller, row))));
    }
    sieve.answer()
}
