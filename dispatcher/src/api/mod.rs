//! The REST API. Each route is registered once, for both the router and the OpenAPI document.

mod auth;
mod balancing;
mod body;
mod comments;
mod definitions;
mod deployments;
mod history;
mod ids;
mod incidents;
mod instance;
mod instances;
mod jobs;
mod messages;
mod nodes;
mod paging;
mod probes;
mod problem;
mod settling;
mod signals;
mod starts;
mod tasks;
mod values;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, StatusCode, Uri};
use axum::routing::get;
use axum::{Json, Router, middleware};
use metrics_exporter_prometheus::PrometheusHandle;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;
use weir_store::Store;

pub use auth::{AdminToken, Caller};
pub use body::Body;
pub use paging::{List, Query};
pub use problem::Problem;
pub use values::{Name, Time};

use crate::commits::Commits;
use crate::hub::Hub;
use crate::placement::Placement;

/// What every handler shares.
pub struct App {
    pub store: Store,
    pub commits: Commits,
    pub hub: Hub,
    pub placement: Arc<Placement>,
    pub admin_token: AdminToken,
    pub metrics: PrometheusHandle,
    pub stopping: CancellationToken,
}

pub type AppState = State<Arc<App>>;
pub type Routes = OpenApiRouter<Arc<App>>;

#[derive(OpenApi)]
#[openapi(
    info(title = "Weir", description = "A distributed BPMN 2.0 workflow engine."),
    components(schemas(Problem)),
    security(("token" = [])),
)]
struct Document;

pub fn router(app: Arc<App>) -> Router {
    let v1 = Routes::new()
        .merge(deployments::routes())
        .merge(definitions::routes())
        .merge(starts::routes())
        .merge(instances::routes())
        .merge(history::routes())
        .merge(comments::routes())
        .merge(tasks::routes())
        .merge(incidents::routes())
        .merge(jobs::routes())
        .merge(messages::routes())
        .merge(signals::routes())
        .merge(nodes::routes())
        .merge(balancing::routes())
        .route_layer(middleware::from_fn_with_state(app.clone(), auth::require_token));
    let (router, mut document) =
        Routes::with_openapi(Document::openapi()).nest("/v1", v1).merge(probes::routes()).split_for_parts();
    add_what_all_routes_share(&mut document);
    router
        .route("/openapi.json", get(Json(document)))
        .fallback(async |uri: Uri| {
            Problem::not_found("no_such_route", format!("there is no route {}", uri.path()))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            let detail = format!("{} doesn't take {method}", uri.path());
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
        })
        .layer(DefaultBodyLimit::max(body::MAX_BYTES))
        .with_state(app)
}

fn add_what_all_routes_share(document: &mut utoipa::openapi::OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let problem =
        ResponseBuilder::new().description("A problem").content(problem::MEDIA_TYPE, content).build();
    for item in document.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.patch].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
}
