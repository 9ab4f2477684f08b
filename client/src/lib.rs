//! A client of the REST API.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, StatusCode, redirect};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the longest `wait` that a dispatcher honours.
const READ_TIMEOUT: Duration = Duration::from_secs(660);
const LARGEST_PAGE: usize = 1_000;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
}

#[derive(Debug, thiserror::Error)]
#[error("no answer from {url}: {cause}")]
pub struct NoAnswer {
    pub url: String,
    pub cause: String,
}

/// An answer that is not a success.
#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    pub status: StatusCode,
    /// The problem document, or null if something other than a dispatcher answered.
    pub problem: Value,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.problem["detail"].as_str(), self.problem["code"].as_str()) {
            (Some(detail), Some(code)) => write!(formatter, "{detail} ({code})"),
            _ => write!(formatter, "the answer was {}, and not from a Weir dispatcher", self.status),
        }
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct List {
    pub items: Vec<Value>,
    pub next: Option<String>,
}

impl Client {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
    pub fn new(url: &str, token: &str) -> anyhow::Result<Self> {
        let _ = rustls::crypto::ring::default_provider().install_default();
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let parsed = parsed.context("the dispatcher's URL must begin with http:// or https:// and a host")?;
        ensure!(parsed.password().is_none(), "the dispatcher's URL can't hold a password; use --token");
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| anyhow!("the token holds a control character"))?;
        bearer.set_sensitive(true);
        let mut http = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        if parsed.host().is_some_and(is_loopback) {
            http = http.no_proxy();
        }
        if parsed.scheme() == "http" {
            // Reading the system's certificates takes longer than most commands.
            http = http.tls_certs_only([]);
        }
        Ok(Self { http: http.build()?, url: parsed.as_str().trim_end_matches('/').into() })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A request for a path under `/v1`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/v1{path}", self.url))
    }

    /// An error status becomes a `Refusal`.
    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        let body = self.fetch(request).await?;
        serde_json::from_slice(&body)
            .with_context(|| format!("{} doesn't answer like a Weir dispatcher", self.url))
    }

    pub async fn fetch(&self, request: RequestBuilder) -> anyhow::Result<Vec<u8>> {
        let no_answer = |error| NoAnswer {
            url: self.url.clone(),
            cause: anyhow::Error::from(error).root_cause().to_string(),
        };
        let response = request.send().await.map_err(no_answer)?;
        let status = response.status();
        let body = response.bytes().await.map_err(no_answer)?;
        ensure!(
            status.is_success(),
            Refusal { status, problem: serde_json::from_slice(&body).unwrap_or_default() }
        );
        Ok(body.into())
    }

    pub async fn check_ready(&self) -> anyhow::Result<()> {
        self.fetch(self.http.get(format!("{}/readyz", self.url))).await.map(drop)
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<Value> {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> anyhow::Result<Value> {
        self.send(self.request(Method::POST, path).json(body)).await
    }

    pub async fn put(&self, path: &str, body: &Value) -> anyhow::Result<Value> {
        self.send(self.request(Method::PUT, path).json(body)).await
    }

    pub async fn deploy(&self, model: impl Into<reqwest::Body>) -> anyhow::Result<Value> {
        let request = self.request(Method::POST, "/deployments").header("content-type", "application/xml");
        self.send(request.body(model)).await
    }

    pub async fn nodes(&self) -> anyhow::Result<Vec<Value>> {
        Ok(self.send::<List>(self.request(Method::GET, "/nodes")).await?.items)
    }

    /// Follows a list's pages until it has `limit` items.
    pub async fn list(&self, path: &str, filters: &[(&str, &str)], limit: usize) -> anyhow::Result<List> {
        let mut list = List::default();
        loop {
            let page = self.request(Method::GET, path).query(filters).query(&[("cursor", &list.next)]);
            let wanted = LARGEST_PAGE.min(limit - list.items.len());
            let List { items, next } = self.send(page.query(&[("limit", wanted)])).await?;
            list.items.extend(items);
            list.next = next;
            if list.next.is_none() || list.items.len() >= limit {
                return Ok(list);
            }
        }
    }
}

fn is_loopback(host: Host<&str>) -> bool {
    match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}
