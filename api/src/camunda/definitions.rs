//! Reading process definitions, and starting them.

use std::collections::HashMap;

use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::Start;
use weir_store::query::CatalogRow;
use weir_store::{Action, DefinitionRef, NewInstance, Request, Version};

use super::errors::{invalid, unsupported};
use super::params::Params;
use super::sieve::{Fields, Sieve, Test::*};
use super::typed::{TypedMap, WithVariables, show_all};
use super::wire::{Text, check_tenant, definition_number, spell_definition_id, tenant_id};
use super::{Routes, instances};
use crate::access::only;
use crate::ids::Id;
use crate::values::null_as_default;
use crate::{App, AppState, Body, Caller, Name, Problem, Who};

const FIELDS: Fields = Fields {
    filters: &[
        ("processDefinitionId", Is, "id"),
        ("processDefinitionIdIn", Is, "id"),
        ("name", Is, "name"),
        ("nameLike", Like, "name"),
        ("deploymentId", Is, "deploymentId"),
        ("key", Is, "key"),
        ("keysIn", Is, "key"),
        ("keyLike", Like, "key"),
        ("version", Is, "version"),
        ("latestVersion", Has, "_isLatest"),
        ("resourceName", Is, "resource"),
        ("resourceNameLike", Like, "resource"),
        ("active", Lacks, "suspended"),
        ("suspended", Has, "suspended"),
        ("versionTag", Is, "versionTag"),
        ("versionTagLike", Like, "versionTag"),
        ("withoutVersionTag", Lacks, "versionTag"),
    ],
    sort_keys: &[
        ("id", "id"),
        ("key", "key"),
        ("name", "name"),
        ("version", "version"),
        ("versionTag", "versionTag"),
        ("deploymentId", "deploymentId"),
    ],
};

pub fn routes() -> Routes {
    let lists = Router::new()
        .route("/process-definition", only(Who::READERS, get(list)))
        .route("/process-definition/count", only(Who::READERS, get(list)));
    ["{id}", "key/{key}", "key/{key}/tenant-id/{tenant}"].into_iter().fold(lists, |routes, named| {
        routes
            .route(&format!("/process-definition/{named}"), only(Who::READERS, get(read)))
            .route(&format!("/process-definition/{named}/xml"), only(Who::READERS, get(read_xml)))
            .route(&format!("/process-definition/{named}/start"), only(Who::PRODUCERS, post(start)))
    })
}

pub fn id(row: &CatalogRow) -> String {
    spell_definition_id(&row.definition.key, row.definition.version, row.definition.id)
}

pub fn describe(caller: &Caller, row: &CatalogRow) -> Value {
    json!({
        "id": id(row),
        "key": row.definition.key,
        "name": row.definition.name,
        "version": row.definition.version,
        "versionTag": row.definition.version_tag,
        "resource": row.resource,
        "deploymentId": Id(row.definition.deployment_id),
        "historyTimeToLive": row.definition.history_ttl_days,
        "tenantId": tenant_id(&caller.tenant),
        "category": null,
        "description": null,
        "diagram": null,
        "suspended": false,
        "startableInTasklist": true,
    })
}

/// The definition that a path means.
enum Named {
    Id(String),
    LatestOf(String),
}

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::<HashMap<String, String>>::from_request_parts(parts, state).await;
        let Path(mut path) = path.map_err(|error| invalid(error.body_text()))?;
        check_tenant(
            &Caller::from_request_parts(parts, state).await?,
            path.get("tenant").map(String::as_str),
        )?;
        match path.remove("key") {
            Some(key) => Ok(Self::LatestOf(Name::try_from(key).map_err(invalid)?.into())),
            None => Ok(Self::Id(path.remove("id").unwrap_or_default())),
        }
    }
}

impl Named {
    async fn find(&self, app: &App, caller: &Caller) -> Result<CatalogRow, Problem> {
        let (number, unknown) = match self {
            Self::Id(text) => {
                (definition_number(text), format!("No matching process definition with id: {text}"))
            }
            Self::LatestOf(key) => (
                app.store.latest_definition(&caller.tenant, key).await?,
                format!("No matching process definition with key: {key}"),
            ),
        };
        let row = app.store.catalog(&caller.tenant, Some(number.as_slice()), None, 0).await?.pop();
        // An id that a tool has kept from another engine may end in a number that is in use here.
        let fits =
            |row: &CatalogRow| !matches!(self, Self::Id(text) if text.contains(':') && *text != id(row));
        row.filter(fits).ok_or_else(|| Problem::not_found("unknown_definition", unknown))
    }
}

async fn list(State(app): AppState, caller: Caller, params: Params) -> Result<Json<Value>, Problem> {
    let key = params.get("key");
    let (mut sieve, mut next) = (Sieve::new(&caller, params, &FIELDS)?, Some(0));
    while let Some(after) = next
        && sieve.wants_more()?
    {
        let rows = app.store.catalog(&caller.tenant, None, key.as_deref(), after).await?;
        next = rows.last().map(|row| row.definition.id);
        sieve.offer(rows.iter().map(|row| {
            let mut item = describe(&caller, row);
            item["_isLatest"] = row.is_latest.into();
            Some(item)
        }));
    }
    sieve.answer()
}

async fn read(State(app): AppState, caller: Caller, named: Named) -> Result<Json<Value>, Problem> {
    Ok(Json(describe(&caller, &named.find(&app, &caller).await?)))
}

async fn read_xml(State(app): AppState, caller: Caller, named: Named) -> Result<Json<Value>, Problem> {
    let row = named.find(&app, &caller).await?;
    let file = app.store.export(&caller.tenant, row.definition.id.into()).await?.unwrap_or_default();
    Ok(Json(json!({ "id": id(&row), "bpmn20Xml": bpmn_defs::decode(&file).ok() })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StartRequest {
    #[serde(default)]
    variables: TypedMap,
    business_key: Option<Text>,
    with_variables_in_return: Option<bool>,
    case_instance_id: Option<Text>,
    #[serde(default, deserialize_with = "null_as_default")]
    start_instructions: Vec<serde::de::IgnoredAny>,
}

async fn start(
    State(app): AppState,
    caller: Caller,
    named: Named,
    Body { content, key: once }: Body<StartRequest>,
) -> Result<Json<WithVariables>, Problem> {
    if !content.start_instructions.is_empty() || Text::filled(content.case_instance_id).is_some() {
        return Err(unsupported("a start with startInstructions or a caseInstanceId"));
    }
    let (key, version) = match named {
        Named::LatestOf(key) => (key, Version::Latest),
        Named::Id(_) => named
            .find(&app, &caller)
            .await
            .map(|row| (row.definition.key, Version::Number(row.definition.version)))?,
    };
    let new = NewInstance {
        definition: DefinitionRef::Key { tenant: caller.tenant.clone(), key, version },
        start: Start {
            business_key: Text::filled(content.business_key),
            variables: content.variables.0,
            user: Some(caller.user.clone()),
            ..Start::default()
        },
    };
    let instance = app
        .outcome(
            &caller,
            app.commits.commit(&caller.tenant, Request::new(Action::Start(vec![new]), once)).await?,
        )
        .await?;
    let variables =
        (content.with_variables_in_return == Some(true)).then(|| show_all(&instance.view.variables, false));
    Ok(Json(WithVariables { fields: instances::describe(&instance), variables }))
}
