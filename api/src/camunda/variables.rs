//! The variables of process instances and of user tasks.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Path;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post, put};
use serde::Deserialize;
use weir_engine::{InstanceId, Variables};
use weir_runtime::use_cases::Context;

use super::errors::{CamundaError, Result, invalid, not_found};
use super::params::Params;
use super::scalars::Text;
use super::typed_values::{ShownValue, TypedValue, TypedValues, binary, show, show_all};
use crate::app::Routes;
use crate::http::{Body, Cost, Id, InnerId, PathId, Who, null_as_default};

pub fn register(routes: &mut Routes) {
    routes.at("/process-instance/{id}/variables", Who::TASK_READERS, Cost::Lookup, get(read_all));
    routes.at("/process-instance/{id}/variables", Who::VARIABLE_WRITERS, Cost::Command, post(modify));
    routes.at("/process-instance/{id}/variables/{name}", Who::TASK_READERS, Cost::Lookup, get(read_one));
    routes.at("/process-instance/{id}/variables/{name}", Who::PRODUCERS, Cost::Command, put(put_one));
    routes.at("/process-instance/{id}/variables/{name}", Who::PRODUCERS, Cost::Command, delete(delete_one));
    routes.at("/task/{id}/variables", Who::TASK_READERS, Cost::Lookup, get(read_task_variables));
    routes.at("/process-instance/{id}/variables/{name}/data", Who::EVERY_ROLE, Cost::Lookup, get(download));
    routes.at("/execution/{id}/localVariables/{name}/data", Who::EVERY_ROLE, Cost::Lookup, get(download));
}

type All = Result<Json<BTreeMap<String, ShownValue>>>;
type VariablePath = Path<(String, String)>;

fn parse_instance_id(id: &str) -> Result<InstanceId> {
    let unknown = |_| not_found("unknown_instance", format!("{id:?} is not the id of a process instance"));
    id.parse().map(Id::instance).map_err(unknown)
}

fn unknown_variable(name: &str) -> CamundaError {
    not_found("unknown_variable", format!("process instance variable with name {name} does not exist"))
}

async fn read_all(ctx: Context, PathId(id): PathId<Id>, mut params: Params) -> All {
    let variables = ctx.running_instance(id.instance()).await?.view.variables;
    Ok(Json(show_all(&variables, params.take_flag("deserializeValues", true)?)))
}

async fn read_one(
    ctx: Context,
    Path((id, name)): VariablePath,
    mut params: Params,
) -> Result<Json<ShownValue>> {
    let value = ctx.running_instance(parse_instance_id(&id)?).await?.view.variables.remove(&name);
    Ok(Json(show(
        &value.ok_or_else(|| unknown_variable(&name))?,
        params.take_flag("deserializeValue", true)?,
    )))
}

async fn read_task_variables(ctx: Context, PathId(id): PathId<InnerId>, mut params: Params) -> All {
    Ok(Json(show_all(&ctx.task_variables(id.task()).await?, params.take_flag("deserializeValues", true)?)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Patch {
    /// Camunda's Java client sends it.
    worker_id: Option<Text>,
    #[serde(default)]
    modifications: TypedValues,
    #[serde(default, deserialize_with = "null_as_default")]
    deletions: Vec<String>,
}

async fn modify(ctx: Context, PathId(id): PathId<Id>, body: Body<Patch>) -> Result<StatusCode> {
    let Patch { worker_id, modifications: TypedValues(variables), deletions: removed } = body.content;
    ctx.edit_variables(id.instance(), variables, removed, Text::filled(worker_id), body.key).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn put_one(ctx: Context, Path((id, name)): VariablePath, body: Body<TypedValue>) -> Result<StatusCode> {
    let variables = Variables::from([(name, body.content.0)]);
    ctx.edit_variables(parse_instance_id(&id)?, variables, Vec::new(), None, body.key).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn delete_one(ctx: Context, Path((id, name)): VariablePath) -> Result<StatusCode> {
    ctx.edit_variables(parse_instance_id(&id)?, Variables::new(), vec![name], None, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The content of a File or of Bytes, which a fetch leaves out. Camunda's clients put the id of an instance
/// or of an execution into either route.
async fn download(ctx: Context, Path((id, name)): VariablePath) -> Result<Response> {
    let (instance, execution) = match id.parse::<InnerId>() {
        Ok(inner) if !ctx.caller.is_limited_to_own_tasks() => (inner.instance, Some(inner.number)),
        _ => (parse_instance_id(&id)?, None),
    };
    let value = ctx.execution_variable(instance, execution, &name).await?;
    let value = value.ok_or_else(|| unknown_variable(&name))?;
    let (content, file) = binary(&value)
        .ok_or_else(|| invalid("the variable is not binary: it is neither a File nor Bytes"))?;
    // A browser must save a file, whatever its type, instead of running its scripts.
    let headers = [
        (header::CONTENT_DISPOSITION, "attachment"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, "sandbox"),
    ];
    let mut response = (headers, content).into_response();
    if let Some(file) = file {
        let charset = file.encoding.map(|encoding| format!("; charset={encoding}")).unwrap_or_default();
        let name: String = form_urlencoded::byte_serialize(file.filename.as_bytes()).collect();
        let name = name.replace('+', "%20").replace('*', "%2A");
        for (header, text) in [
            (header::CONTENT_TYPE, file.mime_type.map(|media_type| media_type + &charset)),
            (
                header::CONTENT_DISPOSITION,
                Some(format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}")),
            ),
        ] {
            if let Some(value) = text.and_then(|text| HeaderValue::try_from(text).ok()) {
                response.headers_mut().insert(header, value);
            }
        }
    }
    Ok(response)
}
