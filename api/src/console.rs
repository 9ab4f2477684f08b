//! Serves the web console's files. They hold no data, so they need no token.

use axum::Router;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use rust_embed::Embed;

/// Why this binary has no console, if it has none.
pub const CONSOLE_LEFT_OUT: Option<&str> = option_env!("CONSOLE_LEFT_OUT");

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

#[derive(Embed)]
#[folder = "$OUT_DIR/dist"]
struct Files;

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let enter = || get(async || Redirect::temporary("/console/"));
    Router::new()
        .route("/", enter())
        .route("/console", enter())
        .route("/console/", get(page))
        .route("/console/{*page}", get(page))
        .route("/console/assets/{name}", get(asset))
}

/// Every address gets the one page, which shows what the address names.
async fn page() -> Response {
    match CONSOLE_LEFT_OUT {
        None => file("index.html", "no-cache"),
        Some(cause) => {
            let text = format!(
                "The web console was left out of this build of Weir: {cause}.\n\n\
                 To get it, install Node.js 20 or later and build Weir again, as docs/guides/console.md describes.\n\
                 The API under /v1 and the weir command work without it.\n"
            );
            (StatusCode::NOT_FOUND, text).into_response()
        }
    }
}

/// Scripts and styles are named after their content.
async fn asset(Path(name): Path<String>) -> Response {
    file(&format!("assets/{name}"), "max-age=31536000, immutable")
}

fn file(path: &str, caching: &str) -> Response {
    let Some(file) = Files::get(path) else { return StatusCode::NOT_FOUND.into_response() };
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::CACHE_CONTROL, caching),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, file.data).into_response()
}
