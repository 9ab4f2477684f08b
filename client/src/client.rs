//! Sends calls to one dispatcher.

use std::error::Error as _;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, redirect};
use serde::de::DeserializeOwned;
use url::{Host, Url};

use crate::{Call, Error, Page, Problem};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the longest `wait` that a dispatcher honours.
const READ_TIMEOUT: Duration = Duration::from_secs(660);
const LARGEST_PAGE: usize = 1_000;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: Url,
}

impl Client {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
    pub fn new(url: &str, token: &str) -> Result<Self, Error> {
        let _ = rustls::crypto::ring::default_provider().install_default();
        let url =
            Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Error::Url)?;
        if url.password().is_some() {
            return Err(Error::PasswordInUrl);
        }
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim())).or(Err(Error::Token))?;
        bearer.set_sensitive(true);
        let mut http = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        if url.host().is_some_and(is_loopback) {
            http = http.no_proxy();
        }
        if url.scheme() == "http" {
            // Reading the system's certificates takes longer than most commands.
            http = http.tls_certs_only([]);
        }
        Ok(Self { http: http.build()?, url })
    }

    /// The dispatcher's URL, with no slash at its end.
    pub fn url(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    pub async fn send<T: DeserializeOwned>(&self, call: Call<T>) -> Result<T, Error> {
        let body = self.download(call).await?;
        serde_json::from_slice(&body).map_err(|source| Error::Unreadable { url: self.url().into(), source })
    }

    /// The answer byte for byte.
    pub async fn download<T>(&self, call: Call<T>) -> Result<Vec<u8>, Error> {
        self.execute(call.into_request(&self.http, &self.url)).await
    }

    /// Follows a list's pages until it has `limit` items. If there are more, the result has a `next`.
    pub async fn list<T: DeserializeOwned>(
        &self,
        call: Call<Page<T>>,
        limit: usize,
    ) -> Result<Page<T>, Error> {
        let mut list = Page { items: Vec::new(), next: None };
        loop {
            let wanted = LARGEST_PAGE.min(limit - list.items.len());
            let Page { items, next } = self.send(call.page(list.next.as_deref(), wanted)).await?;
            list.items.extend(items);
            list.next = next;
            if list.next.is_none() || list.items.len() >= limit {
                return Ok(list);
            }
        }
    }

    /// The items of all pages of a list.
    pub async fn all<T: DeserializeOwned>(&self, call: Call<Page<T>>) -> Result<Vec<T>, Error> {
        Ok(self.list(call, usize::MAX).await?.items)
    }

    pub async fn check_ready(&self) -> Result<(), Error> {
        self.execute(self.http.get(format!("{}/readyz", self.url()))).await.map(drop)
    }

    /// A plain HTTP request with the token, for a caller that needs the status and headers. The path is under `/v1`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/v1{path}", self.url()))
    }

    async fn execute(&self, request: RequestBuilder) -> Result<Vec<u8>, Error> {
        let no_answer = |error: reqwest::Error| {
            let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
            Error::NoAnswer { url: self.url().into(), cause: root.unwrap_or(&error).to_string() }
        };
        let response = request.send().await.map_err(no_answer)?;
        let status = response.status();
        let body = response.bytes().await.map_err(no_answer)?;
        if !status.is_success() {
            return Err(Error::Problem(Box::new(Problem::read(status, &body))));
        }
        Ok(body.into())
    }
}

fn is_loopback(host: Host<&str>) -> bool {
    match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}
