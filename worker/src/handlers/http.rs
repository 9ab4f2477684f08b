//! Handlers at a URL.

use std::error::Error;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, redirect};
use url::Url;
use weir_engine::JobOutcome;

use super::protocol::{self, MAX_ANSWER};
use super::{Handler, Job};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Below the two to five seconds after which common servers close an idle connection: a request
/// that crosses the close would cost the job an attempt.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1500);

/// Chooses the cryptography for every TLS client in the process. Further calls do nothing.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(super) fn handler(url: Url, timeout: Duration) -> reqwest::Result<Handler> {
    install_tls();
    // A followed redirect turns the POST into a GET, whose 200 would complete a job that never ran.
    let mut client = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    if url.scheme() == "http" {
        // A small container may have no CA certificates, and plain HTTP needs none.
        client = client.tls_certs_only([]);
    }
    let client = client.build()?;
    Ok(Handler::new(move |job| protocol::within(timeout, post(client.clone(), url.clone(), job))))
}

async fn post(client: Client, url: Url, job: Job) -> Result<JobOutcome, String> {
    // Messages name only the origin: credentials, path and query may be secret.
    let origin = url.origin().ascii_serialization();
    let unreachable = |error: reqwest::Error| {
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
        format!("the call to the handler at {origin} failed: {}", cause.unwrap_or(&error))
    };
    let request =
        client.post(url).header(CONTENT_TYPE, "application/json").header("Idempotency-Key", &job.id);
    let mut response = request.body(protocol::question(&job)?).send().await.map_err(unreachable)?;
    let mut answer = Vec::new();
    while answer.len() <= MAX_ANSWER
        && let Some(chunk) = response.chunk().await.map_err(unreachable)?
    {
        answer.extend_from_slice(&chunk);
    }
    match response.status() {
        StatusCode::OK => protocol::outcome(&answer),
        status => {
            Err(format!("the handler at {origin} answered {status}, not 200: {}", protocol::excerpt(&answer)))
        }
    }
}
