//! HTTP requests from a worker. Answers have a size limit, and messages name no more of a URL than its origin.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Certificate, Client, Method, RequestBuilder, StatusCode, redirect};
use url::Url;
use weir_engine::Retry;
use weir_protocol::answer::LONGEST_RETRY_AFTER;

use crate::handler_api::Failure;

pub const MAX_ANSWER: usize = 16 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Below the two to five seconds after which common servers close an idle connection: a request
/// that crosses the close would cost the job an attempt.
const IDLE_TIMEOUT: Duration = Duration::from_millis(1500);

/// Chooses the cryptography for every TLS client in the process. Further calls do nothing.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Which servers' certificates are trusted.
#[derive(Default)]
pub enum Trust {
    #[default]
    System,
    Only(Vec<Certificate>),
    Any,
}

/// One HTTP client for plain URLs and one for TLS, each made on first use. Neither follows a redirect,
/// which could lead a request and its secrets anywhere.
#[derive(Default)]
pub struct Clients {
    trust: Trust,
    plain: OnceLock<Client>,
    tls: OnceLock<Client>,
}

impl Clients {
    pub fn new(trust: Trust) -> Self {
        Self { trust, ..Self::default() }
    }

    pub fn to(&self, url: &Url) -> reqwest::Result<&Client> {
        let is_plain = url.scheme() == "http";
        let cell = if is_plain { &self.plain } else { &self.tls };
        if let Some(client) = cell.get() {
            return Ok(client);
        }
        install_tls();
        let client = Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .user_agent(concat!("weir/", env!("CARGO_PKG_VERSION")));
        let client = match &self.trust {
            // A small container may have no CA certificates, and plain HTTP needs none.
            _ if is_plain => client.tls_certs_only([]),
            Trust::System => client,
            Trust::Only(authorities) => client.tls_certs_only(authorities.clone()),
            Trust::Any => client.tls_danger_accept_invalid_certs(true),
        };
        let client = client.build()?;
        Ok(cell.get_or_init(|| client))
    }

    pub fn request(&self, method: Method, url: Url) -> reqwest::Result<RequestBuilder> {
        Ok(self.to(&url)?.request(method, url))
    }
}

pub struct Answer {
    /// Scheme, host and port, which is all that messages say of a URL: the rest may be secret.
    pub origin: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub(crate) enum NoAnswer {
    /// There was no connection, so the server has seen nothing of the request.
    Unreachable(String),
    Failed(Failure),
}

/// Sends a request and reads the whole answer. An error status is an answer too, not a failure.
pub async fn exchange(request: RequestBuilder) -> Result<Answer, Failure> {
    try_exchange(request).await.map_err(|error| match error {
        NoAnswer::Unreachable(cause) => Failure::attempt(cause),
        NoAnswer::Failed(failure) => failure,
    })
}

pub(crate) async fn try_exchange(request: RequestBuilder) -> Result<Answer, NoAnswer> {
    let (client, request) = request.build_split();
    let request = request.map_err(|error| NoAnswer::Failed(error.without_url().into()))?;
    let origin = request.url().origin().ascii_serialization();
    let no_answer = |error: reqwest::Error| {
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
        let cause = format!("the call to {origin} failed: {}", cause.unwrap_or(&error));
        if error.is_connect() {
            NoAnswer::Unreachable(cause)
        } else {
            NoAnswer::Failed(Failure::attempt(cause))
        }
    };
    let mut response = client.execute(request).await.map_err(no_answer)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(no_answer)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER {
            let limit = MAX_ANSWER >> 20;
            let failure =
                Failure::incident(format_args!("the answer of {origin} is larger than {limit} MiB"));
            return Err(NoAnswer::Failed(failure));
        }
    }
    Ok(Answer { status: response.status(), headers: std::mem::take(response.headers_mut()), body, origin })
}

impl Answer {
    pub fn header(&self, name: impl reqwest::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The `Retry-After` header, which comes as seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?.trim();
        let pause = match text.parse() {
            Ok(seconds) => Duration::from_secs(seconds),
            Err(_) => {
                let date = DateTimeParser::new().parse_timestamp(text).ok()?;
                date.duration_since(Timestamp::now()).try_into().unwrap_or_default()
            }
        };
        Some(pause.min(LONGEST_RETRY_AFTER))
    }

    /// The task's retry cycle, held back as long as the server asks.
    pub fn retry(&self) -> Retry {
        self.retry_after().map_or(Retry::ByPolicy, Retry::NotBefore)
    }

    /// A failed attempt if the same request may succeed later, and otherwise an incident.
    pub fn failure(&self, detail: impl std::fmt::Display) -> Failure {
        let is_transient = self.status.is_server_error() || matches!(self.status.as_u16(), 408 | 425 | 429);
        let retry = if is_transient { self.retry() } else { Retry::Never };
        Failure::with_retry(format_args!("{} answered {}: {detail}", self.origin, self.status), retry)
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body).map_err(|error| {
            // Serde's own message may quote the answer.
            let (origin, column) = (&self.origin, error.column());
            Failure::attempt(format_args!(
                "the answer of {origin} is not the JSON expected, at column {column}"
            ))
        })
    }
}

/// `base` with further segments, each taken as text.
pub fn with_segments(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
