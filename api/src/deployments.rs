//! Deploying BPMN files.

use std::collections::HashSet;

use axum::Json;
use axum::extract::{FromRequest, Multipart, Request, State};
use axum::http::{StatusCode, header};
use bpmn_defs::Fault;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;
use weir_store::{DeployError, DeployOptions, IdempotencyKey, Resource};

use super::body::{KeyHeader, read_bytes, unreadable};
use super::definitions::Definition;
use super::ids::Id;
use super::{App, AppState, Caller, Name, Problem, Routes, Who};

const MAX_FILES: usize = 1_000;

pub fn routes() -> Routes {
    Routes::new().open_to(Who::OPERATORS, routes!(deploy))
}

#[derive(Serialize, ToSchema)]
struct Deployment {
    id: Id,
    definitions: Vec<Definition>,
    warnings: Vec<Finding>,
}

/// An error or a warning, at its place in a file.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Finding {
    file: Option<String>,
    line: u32,
    column: u32,
    element_id: Option<String>,
    message: String,
    remedy: String,
}

impl Finding {
    fn new(file: &Option<String>, Fault { line, column, element_id, message, remedy }: Fault) -> Self {
        Self { file: file.clone(), line, column, element_id, message, remedy }
    }
}

pub(super) struct Upload {
    pub name: Option<String>,
    pub content: Vec<u8>,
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
    State(app): AppState,
    caller: Caller,
    key: KeyHeader,
    request: Request,
) -> Result<(StatusCode, Json<Deployment>), Problem> {
    let uploads = receive(request).await?;
    let key = key.for_content(uploads.iter().map(|upload| upload.content.as_slice()));
    let (deployed, warnings) = app.deploy(&caller, uploads, &DeployOptions::default(), key.as_ref()).await?;
    let status = if deployed.changed { StatusCode::CREATED } else { StatusCode::OK };
    let definitions = deployed.definitions.into_iter().map(Into::into).collect();
    Ok((status, Json(Deployment { id: Id(deployed.id.0), definitions, warnings })))
}

impl App {
    pub async fn deploy(
        &self,
        caller: &Caller,
        uploads: Vec<Upload>,
        options: &DeployOptions,
        key: Option<&IdempotencyKey>,
    ) -> Result<(weir_store::Deployment, Vec<Finding>), Problem> {
        let read = tokio::task::spawn_blocking(|| read_models(uploads));
        let (files, warnings) = read.await.map_err(|panic| Problem::internal(&panic))??;
        let deployed =
            self.store.deploy(&caller.tenant, &files, options, key).await.map_err(|error| match error {
                DeployError::StartEvent { .. } => Problem::invalid("invalid_model", error.to_string()),
                DeployError::Refused(refusal) => refusal.into(),
                DeployError::Store(error) => error.into(),
            })?;
        Ok((deployed, warnings))
    }
}

async fn receive(request: Request) -> Result<Vec<Upload>, Problem> {
    let media_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if !media_type.is_some_and(|text| text.to_ascii_lowercase().starts_with("multipart/")) {
        return Ok(vec![Upload { name: None, content: read_bytes(request).await?.into() }]);
    }
    receive_form(request).await
}

/// Each part under its file name, or else its own.
pub(super) async fn receive_form(request: Request) -> Result<Vec<Upload>, Problem> {
    let mut form =
        Multipart::from_request(request, &()).await.map_err(|error| unreadable(error.body_text()))?;
    let broken = |error: axum::extract::multipart::MultipartError| unreadable(error.body_text());
    let mut uploads = Vec::new();
    while let Some(part) = form.next_field().await.map_err(broken)? {
        if uploads.len() == MAX_FILES {
            return Err(Problem::invalid(
                "invalid_request",
                format!("a deployment takes at most {MAX_FILES} files"),
            ));
        }
        let name = part.file_name().or(part.name()).map(|name| Name::try_from(name.to_owned())).transpose();
        let name =
            name.map_err(|cause| Problem::invalid("invalid_request", format!("a file's name: {cause}")))?;
        uploads
            .push(Upload { name: name.map(Into::into), content: part.bytes().await.map_err(broken)?.into() });
    }
    if uploads.is_empty() {
        return Err(Problem::invalid("invalid_request", "the form holds no file"));
    }
    Ok(uploads)
}

fn read_models(uploads: Vec<Upload>) -> Result<(Vec<Resource>, Vec<Finding>), Problem> {
    let (mut files, mut warnings, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    let mut keys = HashSet::new();
    for Upload { name, content } in uploads {
        let in_this_file = |fault| Finding::new(&name, fault);
        match bpmn_defs::read(&content) {
            Ok(document) => {
                warnings.extend(document.warnings.into_iter().map(in_this_file));
                let repeated = document.processes.iter().filter(|process| !keys.insert(process.key.clone()));
                errors.extend(repeated.map(|process| in_this_file(repeated_key(&process.key))));
                files.push(Resource { name, content, processes: document.processes });
            }
            Err(faults) => errors.extend(faults.into_iter().map(in_this_file)),
        }
    }
    let Some(Finding { file, line, message, .. }) = errors.first() else { return Ok((files, warnings)) };
    let file = file.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
    let more = if errors.len() > 1 { format!(" (and {} more)", errors.len() - 1) } else { String::new() };
    Err(Problem::invalid("invalid_model", format!("{file}line {line}: {message}{more}"))
        .with("errors", errors))
}

fn repeated_key(key: &str) -> Fault {
    Fault {
        line: 1,
        column: 1,
        element_id: Some(key.into()),
        message: format!("an earlier file of this deployment also defines process `{key}`"),
        remedy: "Deploy only one of them, or give each process its own id.".into(),
    }
}
