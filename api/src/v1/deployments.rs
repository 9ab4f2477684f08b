//! Deploying BPMN files.

use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_runtime::use_cases::{Context, Upload};
use weir_store::definitions::DeployOptions;

use super::definitions::Definition;
use crate::app::Routes;
use crate::http::body::KeyHeader;
use crate::http::{Cost, Finding, Id, Problem, Who, body};

pub fn register(routes: &mut Routes) {
    routes.add(Who::OPERATORS, Cost::Expensive, routes!(deploy));
}

#[derive(Serialize, ToSchema)]
struct Deployment {
    id: Id,
    definitions: Vec<Definition>,
    warnings: Vec<Finding>,
}

/// Deploys one file, or several as multipart form data: all of them or none.
#[utoipa::path(
    post, path = "/deployments",
    request_body(content((String = "application/xml"), ("multipart/form-data"))),
    responses(
        (status = CREATED, body = Deployment),
        (status = OK, description = "Nothing changed", body = Deployment),
    ),
)]
async fn deploy(
    ctx: Context,
    key: KeyHeader,
    request: Request,
) -> Result<(StatusCode, Json<Deployment>), Problem> {
    let uploads = read_uploads(request).await?;
    let key = key.for_content(uploads.iter().map(|upload| upload.content.as_slice()));
    let (deployed, warnings) = ctx.deploy_files(uploads, &DeployOptions::default(), key.as_ref()).await?;
    let status = if deployed.changed { StatusCode::CREATED } else { StatusCode::OK };
    let definitions = deployed.definitions.into_iter().map(Into::into).collect();
    Ok((status, Json(Deployment { id: Id(deployed.id.0), definitions, warnings: Finding::all(&warnings) })))
}

async fn read_uploads(request: Request) -> Result<Vec<Upload>, Problem> {
    let media_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if !media_type.is_some_and(|text| text.to_ascii_lowercase().starts_with("multipart/")) {
        return Ok(vec![Upload { name: None, content: body::read_bytes(request).await?.into() }]);
    }
    body::read_form(request).await
}
