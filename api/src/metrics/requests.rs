//! Metrics of the HTTP server.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use metrics::{SharedString, counter, histogram};
use weir_runtime::meters::OTHER;

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// A caller can make up any method and any path, so neither becomes a label as it is.
pub async fn measure_request(request: Request, next: Next) -> Response {
    let method = METHODS.into_iter().find(|method| request.method() == *method).unwrap_or(OTHER);
    let route = request.extensions().get::<MatchedPath>();
    let route: SharedString = route.map_or(OTHER.into(), |route| route.as_str().to_owned().into());
    let began = Instant::now();
    let response = next.run(request).await;
    histogram!("weir_http_request_duration_seconds", "method" => method, "route" => route.clone())
        .record(began.elapsed());
    let status = response.status().as_str().to_owned();
    counter!("weir_http_requests_total", "method" => method, "route" => route, "status" => status)
        .increment(1);
    response
}
