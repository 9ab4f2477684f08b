//! The routes that Prometheus calls.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use metrics::gauge;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::{App, AppState};
use crate::http::auth::Schemes;
use crate::http::{Problem, Who};

/// An API token can't be checked without the database, and metrics matter most when that is away.
const TOKEN_TIMEOUT: Duration = Duration::from_secs(3);

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(scrape)).routes(routes!(list_scrape_targets))
}

/// Metrics in Prometheus's text format.
///
/// With the metrics token, or one that may read the nodes, they name tenants, processes and job
/// types. Otherwise they are summed over those.
#[utoipa::path(get, path = "/metrics", security(()), responses((status = OK, body = str)))]
async fn scrape(State(app): State<Arc<App>>, headers: HeaderMap) -> Response {
    let admitted = tokio::time::timeout(TOKEN_TIMEOUT, admit(&app, &headers));
    let gauges = app.gauges.read(&app.runtime.store, &app.dispatcher.placement);
    let (admitted, gauges, has_database) = tokio::join!(admitted, gauges, app.has_database());
    gauge!("weir_server_up", "server" => "postgres").set(u8::from(has_database));
    if app.dispatcher.placement.uses_rabbitmq() {
        gauge!("weir_server_up", "server" => "rabbitmq")
            .set(u8::from(app.dispatcher.placement.is_connected()));
    }
    let may_see_names = matches!(admitted, Ok(Ok(())));
    let gauges: String = gauges.iter().flatten().map(|series| series.render(may_see_names)).collect();
    app.metrics.answer(&gauges, may_see_names)
}

#[derive(Serialize, ToSchema)]
struct ScrapeTarget {
    /// One host and port.
    targets: Vec<String>,
    labels: ScrapeLabels,
}

#[derive(Serialize, ToSchema)]
struct ScrapeLabels {
    node: String,
}

/// Lists the running workers that serve metrics, for Prometheus's HTTP service discovery.
///
/// It also takes the metrics token.
#[utoipa::path(
    get, path = "/metrics/targets", responses((status = OK, body = Vec<ScrapeTarget>)),
    security(("clusterToken" = ["admin"]), ("clusterToken" = ["operator"]), ("clusterToken" = ["read-only"])),
)]
async fn list_scrape_targets(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<Json<Vec<ScrapeTarget>>, Problem> {
    admit(&app, &headers).await?;
    let running = app.runtime.store.nodes().await?.into_iter().filter(|node| !node.state.has_ended());
    let targets = running.filter_map(|node| {
        Some(ScrapeTarget { targets: vec![node.metrics_address?], labels: ScrapeLabels { node: node.name } })
    });
    Ok(Json(targets.collect()))
}

async fn admit(app: &App, headers: &HeaderMap) -> Result<(), Problem> {
    if app.metrics.knows(headers) {
        return Ok(());
    }
    Who::CLUSTER_READERS.check(&app.access.authenticate(headers, Schemes::Bearer).await?)
}
