//! Every route of the dispatcher's port.

use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::{Method, StatusCode, Uri};
use axum::routing::get;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::app::{App, AppState};
use crate::http::Problem;
use crate::http::admission::MAX_BODY_BYTES;
use crate::metrics::measure_request;
use crate::{camunda, console, probes, prometheus, v1};

pub fn build(app: Arc<App>) -> Router {
    let (router, mut document) = OpenApiRouter::with_openapi(v1::openapi::Document::openapi())
        .nest("/v1", v1::router(&app))
        .merge(probes::routes())
        .merge(prometheus::routes())
        .split_for_parts();
    v1::openapi::add_what_all_routes_share(&mut document);
    router
        .route("/openapi.json", get(Json(document)))
        .merge(console::routes())
        .fallback(async |uri: Uri| {
            Problem::not_found("no_such_route", format!("there is no route {}", uri.path()))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            let detail = format!("{} doesn't take {method}", uri.path());
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
        .nest(camunda::PREFIX, camunda::router(&app))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn(measure_request))
        .with_state(AppState(app))
}
