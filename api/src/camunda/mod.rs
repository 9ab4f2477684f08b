//! Camunda 7's REST protocol, translated onto the commands and queries behind `/v1`.

mod definitions;
mod deployments;
mod downloads;
mod errors;
mod external_tasks;
mod fetching;
mod instances;
mod jobs;
mod messages;
mod params;
mod reports;
mod sieve;
mod tasks;
mod typed;
mod variables;
mod wire;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{from_fn_with_state, map_request_with_state, map_response};
use axum::routing::get;
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::access::{authenticate_basic_too, only};
use super::{App, Problem, Who, body, intake};

pub const PREFIX: &str = "/engine-rest";
/// The release whose protocol this is. Camunda Modeler compares it with a diagram's.
const VERSION: &str = "7.24.0";

/// Of a search or a fetch, which are read whole.
const MAX_QUERY_BYTES: usize = 1 << 20;

/// Unsupported routes that would otherwise match one that ends in an id.
const TAKEN_FOR_IDS: [&str; 3] =
    ["/external-task/topic-names", "/process-definition/statistics", "/deployment/registered"];

type Routes = Router<Arc<App>>;

pub fn router(app: Arc<App>) -> Routes {
    let engine = Router::new()
        .route("/version", only(Who::EVERY_ROLE, get(Json(json!({ "version": VERSION })))))
        .merge(deployments::routes())
        .merge(definitions::routes())
        .merge(instances::routes())
        .merge(variables::routes())
        .merge(downloads::routes())
        .merge(messages::routes())
        .merge(tasks::routes())
        .merge(fetching::routes())
        .merge(reports::routes())
        .merge(external_tasks::routes())
        .merge(jobs::routes());
    let engine = TAKEN_FOR_IDS
        .into_iter()
        .fold(engine, |engine, path| engine.route(path, only(Who::EVERY_ROLE, get(no_route))));
    Router::new()
        .route("/engine", only(Who::EVERY_ROLE, get(Json(json!([{ "name": "default" }])))))
        .nest("/engine/default", engine.clone())
        .merge(engine)
        .route_layer(from_fn_with_state(app.clone(), intake::admit))
        .route_layer(map_request_with_state(app, authenticate_basic_too))
        .fallback(no_route)
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            unsupported(StatusCode::METHOD_NOT_ALLOWED, method, uri)
        })
        .layer(map_response(errors::translate))
}

/// Clients join a base URL that may end in a slash with a path that begins with one.
pub fn drop_spare_slashes(uri: &mut Uri) {
    let path = uri.path();
    if path.starts_with(PREFIX) && (path.contains("//") || path.ends_with('/')) {
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        let query = uri.query().map(|query| format!("?{query}"));
        if let Ok(tidy) =
            segments.map(|segment| format!("/{segment}")).chain(query).collect::<String>().parse()
        {
            *uri = tidy;
        }
    }
}

/// Some searches are also POSTs.
pub fn is_search(route: &str) -> bool {
    let list = route.trim_end_matches("/count").rsplit('/').next();
    matches!(list, Some("task" | "external-task" | "process-instance" | "job"))
}

/// Reads the body of a search or a fetch.
async fn query_body<T: DeserializeOwned>(request: Request) -> Result<T, Problem> {
    let bytes = body::read_bytes(request).await?;
    if bytes.len() > MAX_QUERY_BYTES {
        return Err(errors::invalid(format!("a query holds at most {} MiB", MAX_QUERY_BYTES >> 20)));
    }
    body::parse(&bytes)
}

async fn no_route(method: Method, uri: Uri) -> Problem {
    unsupported(StatusCode::NOT_FOUND, method, uri)
}

fn unsupported(status: StatusCode, method: Method, uri: Uri) -> Problem {
    let detail = format!("{method} {} is not supported by Weir; see docs/guides/camunda.md", uri.path());
    Problem::new(status, "unsupported", detail)
}
