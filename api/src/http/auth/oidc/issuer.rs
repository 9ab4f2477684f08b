//! An issuer's signing keys, found by discovery and kept up to date.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, DecodingKeyKind, Header};
use quick_cache::sync::Cache;
use reqwest::{Client, Url, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::http::auth::api_tokens::Digest;

/// A key that the issuer withdraws works for this long at most.
const READ_EVERY: Duration = Duration::from_secs(60);
/// However many tokens of unknown keys arrive, reads of the keys are at least this far apart.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// How long the keys outlast an outage of the issuer.
const LONGEST_TRUST: Duration = Duration::from_secs(3_600);
const HTTP_TIMEOUT: Duration = Duration::from_secs(5);
const REMEMBERED_TOKENS: usize = 1_000;
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

pub struct KeySet {
    /// As the issuer itself spells it, with or without a slash at the end.
    pub issuer: String,
    keys: Vec<(Jwk, DecodingKey)>,
    /// The claims of tokens that these keys have signed, so that a signature is not checked on every request.
    pub verified: Cache<Digest, Arc<Value>>,
}

impl Default for KeySet {
    fn default() -> Self {
        Self { issuer: String::new(), keys: Vec::new(), verified: Cache::new(REMEMBERED_TOKENS) }
    }
}

impl KeySet {
    pub fn matching<'a>(&'a self, header: &'a Header) -> impl Iterator<Item = &'a DecodingKey> {
        let fits = |(Jwk { common, .. }, key): &&(Jwk, DecodingKey)| {
            key.family() == header.alg.family()
                && common.key_algorithm.is_none_or(|algorithm| algorithm == header.alg.into())
                && common.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature)
                && (header.kid.is_none() || header.kid == common.key_id)
        };
        self.keys.iter().filter(fits).map(|(_, key)| key)
    }
}

/// The last attempts to read the keys, each by the time at which it began.
#[derive(Default)]
struct KeyState {
    keys: Arc<KeySet>,
    succeeded: Option<Instant>,
    tried: Option<Instant>,
}

pub struct Issuer {
    state: watch::Receiver<KeyState>,
    wanted: Arc<Notify>,
}

impl Issuer {
    /// An issuer that is down doesn't stop the dispatcher: API tokens work without it.
    pub fn follow(issuer: &str, services: &mut JoinSet<()>) -> Result<Self, String> {
        let issuer = issuer.trim().trim_end_matches('/').to_owned();
        let mut http = Client::builder().redirect(redirect::Policy::none()).timeout(HTTP_TIMEOUT);
        if is_loopback(&protected(&issuer)?) {
            http = http.no_proxy();
        }
        let http = http.build().map_err(explain)?;
        let (publish, state) = watch::channel(KeyState::default());
        let wanted = Arc::new(Notify::new());
        let this = Self { state, wanted: wanted.clone() };
        services.spawn(async move {
            loop {
                let began = Some(Instant::now());
                let keys = discover(&http, &issuer).await;
                publish.send_modify(|state| {
                    state.tried = began;
                    match keys {
                        Ok(keys) => (state.keys, state.succeeded) = (Arc::new(keys), began),
                        Err(cause) => tracing::warn!(cause, "the OIDC issuer's keys can't be read"),
                    }
                });
                sleep(SHORTEST_PAUSE).await;
                let _ = timeout(READ_EVERY - SHORTEST_PAUSE, wanted.notified()).await;
            }
        });
        Ok(this)
    }

    pub fn keys(&self) -> Arc<KeySet> {
        let state = self.state.borrow();
        let is_trusted = state.succeeded.is_some_and(|time| time.elapsed() < LONGEST_TRUST);
        if is_trusted { state.keys.clone() } else { Arc::default() }
    }

    /// The keys from a read that begins after this call, or `None` if that fails.
    pub async fn fresh_keys(&self) -> Option<Arc<KeySet>> {
        let asked = Some(Instant::now());
        self.wanted.notify_one();
        let mut states = self.state.clone();
        let state = states.wait_for(|state| state.tried >= asked).await.ok()?;
        (state.succeeded >= asked).then(|| state.keys.clone())
    }
}

async fn discover(http: &Client, expected: &str) -> Result<KeySet, String> {
    #[derive(Deserialize)]
    struct Metadata {
        issuer: String,
        jwks_uri: String,
    }
    #[derive(Deserialize)]
    struct Published {
        keys: Vec<Value>,
    }
    let Metadata { issuer, jwks_uri } =
        fetch(http, &format!("{expected}/.well-known/openid-configuration")).await?;
    if issuer.trim_end_matches('/') != expected {
        return Err(format!("{expected} calls itself {issuer:?}, and --oidc-issuer must say the same"));
    }
    let Published { keys } = fetch(http, &jwks_uri).await?;
    // A key of a kind that is unknown here must not spoil the others.
    let usable = keys.into_iter().filter_map(|key| {
        let jwk: Jwk = serde_json::from_value(key).ok()?;
        DecodingKey::from_jwk(&jwk).ok().filter(has_usable_size).map(|key| (jwk, key))
    });
    Ok(KeySet { issuer, keys: usable.collect(), ..KeySet::default() })
}

/// The library accepts RSA keys of under 2,048 bits, and panics on an Ed25519 key that is too short.
fn has_usable_size(key: &DecodingKey) -> bool {
    match key.kind() {
        DecodingKeyKind::RsaModulusExponent { n, .. } => {
            n.iter().skip_while(|byte| **byte == 0).count() >= 256
        }
        DecodingKeyKind::SecretOrDer(bytes) => key.family() != AlgorithmFamily::Ed || bytes.len() == 32,
    }
}

async fn fetch<T: DeserializeOwned>(http: &Client, url: &str) -> Result<T, String> {
    let mut response = http.get(protected(url)?).send().await.map_err(explain)?;
    if !response.status().is_success() {
        return Err(format!("{url} answered {}", response.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_DOCUMENT_BYTES {
            return Err(format!("{url} is larger than {} MiB", MAX_DOCUMENT_BYTES >> 20));
        }
    }
    serde_json::from_slice(&body).map_err(|error| format!("{url} is not what OIDC prescribes: {error}"))
}

/// Whoever can change the keys on their way can sign in as anyone.
fn protected(url: &str) -> Result<Url, String> {
    match Url::parse(url) {
        Ok(url) if url.password().is_some() => Err("the URL can't hold a password".into()),
        Ok(url) if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)) => Ok(url),
        _ => Err(format!("expected an https:// URL, or http:// on loopback, found {url:?}")),
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

fn explain(error: reqwest::Error) -> String {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_keys_are_not_used() {
        let rsa =
            |modulus: &[u8]| has_usable_size(&DecodingKey::from_rsa_raw_components(modulus, &[1, 0, 1]));
        assert!(rsa(&[0xff; 256]));
        assert!(!rsa(&[[0; 128], [0xff; 128]].concat()));
        assert!(!has_usable_size(&DecodingKey::from_ed_components("AAAA").unwrap()));
    }

    #[test]
    fn keys_come_over_tls_or_from_this_machine() {
        for url in ["https://id.example/realm", "http://localhost:1", "http://127.0.0.1:1", "http://[::1]:1"]
        {
            assert!(protected(url).is_ok(), "{url}");
        }
        for url in ["http://id.example", "http://localhost.example", "id.example", "https://a:b@id.example"] {
            assert!(protected(url).is_err(), "{url}");
        }
    }
}
