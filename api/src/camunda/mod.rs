//! Camunda 7's REST protocol, translated onto the same use cases as `/v1`.

mod definitions;
mod deployments;
mod errors;
mod external_tasks;
mod fetch_and_lock;
mod filter;
mod instances;
mod jobs;
mod messages;
mod params;
mod reports;
mod scalars;
mod tasks;
mod typed_values;
mod variables;

use axum::http::{Method, StatusCode, Uri};
use axum::middleware::map_response;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use self::errors::{CamundaError, unsupported};
use crate::app::{App, AppState};
use crate::http::auth::Schemes;
use crate::http::{Cost, Who};

pub const PREFIX: &str = "/engine-rest";
/// The release whose protocol this is. Camunda Modeler compares it with a diagram's.
const VERSION: &str = "7.24.0";

/// Unsupported routes that would otherwise match one that ends in an id.
const TAKEN_FOR_IDS: [&str; 3] =
    ["/external-task/topic-names", "/process-definition/statistics", "/deployment/registered"];

pub fn router(app: &App) -> Router<AppState> {
    let (mut root, mut engine) = (app.routes(Schemes::BearerOrBasic), app.routes(Schemes::BearerOrBasic));
    root.at("/engine", Who::EVERY_ROLE, Cost::Expensive, get(Json(json!([{ "name": "default" }]))));
    engine.at("/version", Who::EVERY_ROLE, Cost::Expensive, get(Json(json!({ "version": VERSION }))));
    deployments::register(&mut engine);
    definitions::register(&mut engine);
    instances::register(&mut engine);
    variables::register(&mut engine);
    messages::register(&mut engine);
    tasks::register(&mut engine);
    fetch_and_lock::register(&mut engine);
    reports::register(&mut engine);
    external_tasks::register(&mut engine);
    jobs::register(&mut engine);
    for path in TAKEN_FOR_IDS {
        engine.at(path, Who::EVERY_ROLE, Cost::Expensive, get(no_route));
    }
    let engine = Router::from(engine.router);
    Router::from(root.router)
        .nest("/engine/default", engine.clone())
        .merge(engine)
        .fallback(no_route)
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            unsupported(format_args!("{method} {}", uri.path())).with_status(StatusCode::METHOD_NOT_ALLOWED)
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

async fn no_route(method: Method, uri: Uri) -> CamundaError {
    unsupported(format_args!("{method} {}", uri.path())).with_status(StatusCode::NOT_FOUND)
}
