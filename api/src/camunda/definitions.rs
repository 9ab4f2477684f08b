//! Reading process definitions, and starting them.

use std::collections::HashMap;

use axum::Json;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::{Value, json};
use weir_engine::Start;
use weir_runtime::commit::NewInstance;
use weir_runtime::use_cases::{Caller, Context};
use weir_store::definitions::{CatalogRow, DefinitionRef, Version};

use super::errors::{CamundaError, Result, invalid, not_found, unsupported};
use super::filter::Test::*;
use super::filter::{Fields, ListFilter};
use super::instances;
use super::params::Params;
use super::scalars::{Text, check_tenant, definition_number, spell_definition_id, tenant_id};
use super::typed_values::{TypedValues, WithVariables, show_all};
use crate::app::Routes;
use crate::http::{Body, Cost, Id, Name, Who, null_as_default, routes};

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

pub fn register(routes: &mut Routes) {
    routes.at("/process-definition", Who::READERS, Cost::Expensive, get(list));
    routes.at("/process-definition/count", Who::READERS, Cost::Expensive, get(list));
    for named in ["{id}", "key/{key}", "key/{key}/tenant-id/{tenant}"] {
        let path = format!("/process-definition/{named}");
        routes.at(&path, Who::READERS, Cost::Lookup, get(read));
        routes.at(&format!("{path}/xml"), Who::READERS, Cost::Lookup, get(read_xml));
        routes.at(&format!("{path}/start"), Who::PRODUCERS, Cost::Command, post(start));
    }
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
    type Rejection = CamundaError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = Path::<HashMap<String, String>>::from_request_parts(parts, state).await;
        let Path(mut path) = path.map_err(|error| invalid(error.body_text()))?;
        check_tenant(&routes::caller(parts)?, path.get("tenant").map(String::as_str))?;
        match path.remove("key") {
            Some(key) => Ok(Self::LatestOf(Name::try_from(key).map_err(invalid)?.into())),
            None => Ok(Self::Id(path.remove("id").unwrap_or_default())),
        }
    }
}

impl Named {
    async fn find(&self, ctx: &Context) -> Result<CatalogRow> {
        let (number, unknown) = match self {
            Self::Id(text) => {
                (definition_number(text), format!("No matching process definition with id: {text}"))
            }
            Self::LatestOf(key) => (
                ctx.store.latest_definition(&ctx.caller.tenant, key).await?,
                format!("No matching process definition with key: {key}"),
            ),
        };
        let row = ctx.store.catalog(&ctx.caller.tenant, Some(number.as_slice()), None, 0).await?.pop();
        // An id that a tool has kept from another engine may end in a number that is in use here.
        let fits =
            |row: &CatalogRow| !matches!(self, Self::Id(text) if text.contains(':') && *text != id(row));
        row.filter(fits).ok_or_else(|| not_found("unknown_definition", unknown))
    }
}

async fn list(ctx: Context, params: Params) -> Result<Json<Value>> {
    let key = params.get("key");
    let (mut list, mut next) = (ListFilter::new(&ctx.caller, params, &FIELDS)?, Some(0));
    while let Some(after) = list.next_page(next)? {
        let rows = ctx.store.catalog(&ctx.caller.tenant, None, key.as_deref(), after).await?;
        next = rows.last().map(|row| row.definition.id);
        list.offer(rows.iter().map(|row| {
            let mut item = describe(&ctx.caller, row);
            item["_isLatest"] = row.is_latest.into();
            Some(item)
        }));
    }
    list.answer()
}

async fn read(ctx: Context, named: Named) -> Result<Json<Value>> {
    Ok(Json(describe(&ctx.caller, &named.find(&ctx).await?)))
}

async fn read_xml(ctx: Context, named: Named) -> Result<Json<Value>> {
    let row = named.find(&ctx).await?;
    let file = ctx.store.export(&ctx.caller.tenant, row.definition.id.into()).await?.unwrap_or_default();
    Ok(Json(json!({ "id": id(&row), "bpmn20Xml": bpmn_defs::decode(&file).ok() })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StartRequest {
    #[serde(default)]
    variables: TypedValues,
    business_key: Option<Text>,
    with_variables_in_return: Option<bool>,
    case_instance_id: Option<Text>,
    #[serde(default, deserialize_with = "null_as_default")]
    start_instructions: Vec<serde::de::IgnoredAny>,
}

async fn start(
    ctx: Context,
    named: Named,
    Body { content, key: idempotency_key }: Body<StartRequest>,
) -> Result<Json<WithVariables>> {
    if !content.start_instructions.is_empty() || Text::filled(content.case_instance_id).is_some() {
        return Err(unsupported("a start with startInstructions or a caseInstanceId"));
    }
    let (key, version) = match named {
        Named::LatestOf(key) => (key, Version::Latest),
        Named::Id(_) => {
            named.find(&ctx).await.map(|row| (row.definition.key, Version::Number(row.definition.version)))?
        }
    };
    let new = NewInstance {
        definition: DefinitionRef::Key { tenant: ctx.caller.tenant.clone(), key, version },
        start: Start {
            business_key: Text::filled(content.business_key),
            variables: content.variables.0,
            user: Some(ctx.caller.user.clone()),
            ..Start::default()
        },
    };
    let accepted = ctx.start_instances(vec![new], idempotency_key).await?;
    let instance = ctx.affected_instance(accepted, None).await?;
    let variables =
        (content.with_variables_in_return == Some(true)).then(|| show_all(&instance.view.variables, false));
    Ok(Json(WithVariables { fields: instances::describe(&instance), variables }))
}
