//! The routes that supervisors call. They need no token.

use std::sync::Arc;

use axum::extract::State;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::{App, AppState};
use crate::http::Problem;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(health)).routes(routes!(readiness))
}

/// Whether the process is alive.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = str)))]
async fn health() -> &'static str {
    "ok\n"
}

/// Whether the dispatcher can reach Postgres and RabbitMQ.
#[utoipa::path(get, path = "/readyz", security(()), responses((status = OK, body = str)))]
async fn readiness(State(app): State<Arc<App>>) -> Result<&'static str, Problem> {
    // The cause names the server, which a caller without a token has no need to know.
    if !app.has_database().await {
        return Err(Problem::unavailable("database_unavailable", "Postgres is unavailable"));
    }
    if !app.dispatcher.placement.is_connected() {
        return Err(Problem::unavailable("broker_unavailable", "RabbitMQ is unavailable"));
    }
    Ok("ready\n")
}
