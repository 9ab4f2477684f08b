//! The routes that Prometheus calls.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{App, AppState, Problem};
use crate::monitoring::ClusterGauges;

/// An API token can't be checked without the database, and metrics matter most when that is away.
const PATIENCE_FOR_TOKEN: Duration = Duration::from_secs(3);

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(scrape)).routes(routes!(list_scrape_targets))
}

/// Metrics in Prometheus's text format.
///
/// With the metrics token, or one that may read the nodes, they name tenants, processes and job
/// types. Otherwise they are summed over those.
#[utoipa::path(get, path = "/metrics", security(()), responses((status = OK, body = str)))]
async fn scrape(State(app): AppState, headers: HeaderMap) -> Response {
    let admitted = tokio::time::timeout(PATIENCE_FOR_TOKEN, admit(&app, &headers));
    let (admitted, gauges) = tokio::join!(admitted, ClusterGauges::of(&app));
    app.metrics.answer(&gauges, matches!(admitted, Ok(Ok(()))))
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
    State(app): AppState,
    headers: HeaderMap,
) -> Result<Json<Vec<ScrapeTarget>>, Problem> {
    admit(&app, &headers).await?;
    let running = app.store.nodes().await?.into_iter().filter(|node| !node.state.has_ended());
    let targets = running.filter_map(|node| {
        Some(ScrapeTarget { targets: vec![node.metrics_address?], labels: ScrapeLabels { node: node.name } })
    });
    Ok(Json(targets.collect()))
}

async fn admit(app: &App, headers: &HeaderMap) -> Result<(), Problem> {
    if app.metrics.knows(headers) { Ok(()) } else { app.access.check_reads_cluster(headers).await }
}
