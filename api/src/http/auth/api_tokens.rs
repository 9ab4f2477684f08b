//! Checking API tokens from memory, under a lease.
//!
//! A dispatcher trusts what it has read only while its last look at the count of revocations is
//! younger than [`LEASE`]. Whoever revokes a token outwaits that lease before answering, so no
//! dispatcher, not even a frozen or cut-off one, accepts the token afterwards.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use rand::distr::{Alphanumeric, SampleString};
use sha2::{Digest as _, Sha256};
use tokio::time::{Instant, sleep, timeout};
use weir_store::tokens::Grant;
use weir_store::{Store, StoreError};

use crate::http::problem::Problem;

/// Lets secret scanners, and the dispatcher, tell an API token from other text.
pub const PREFIX: &str = "weir_";
pub const LETTERS: usize = 40;
const LEASE: Duration = Duration::from_secs(1);
const RENEW_EVERY: Duration = Duration::from_millis(300);
/// Clocks run at slightly different rates.
const MARGIN: Duration = Duration::from_millis(20);
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// A secret has over 200 random bits, so a slow or salted hash would add nothing.
pub type Digest = [u8; 32];

pub fn digest(secret: &str) -> Digest {
    Sha256::digest(secret).into()
}

pub fn new_secret() -> String {
    format!("{PREFIX}{}", Alphanumeric.sample_string(&mut rand::rng(), LETTERS))
}

pub async fn outwait_leases() {
    sleep(LEASE + MARGIN).await;
}

pub struct ApiTokens {
    store: Store,
    cache: Mutex<TokenCache>,
    /// One read at a time, so that unknown tokens can't use up the connections, and so that no
    /// renewal falls between the reading of a token and its being remembered.
    read_lock: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct TokenCache {
    grants: HashMap<Digest, Arc<Grant>>,
    revocations: i64,
    leased_until: Option<Instant>,
}

impl TokenCache {
    fn is_leased(&self) -> bool {
        self.leased_until.is_some_and(|until| Instant::now() < until)
    }
}

impl ApiTokens {
    pub fn new(store: Store) -> Self {
        Self { store, cache: Mutex::default(), read_lock: tokio::sync::Mutex::default() }
    }

    pub async fn check(&self, digest: Digest) -> Result<Arc<Grant>, Problem> {
        let grant = match self.remembered(&digest) {
            Some(grant) => grant,
            None => match timeout(READ_TIMEOUT, self.read(digest)).await {
                Ok(Ok(grant)) => grant.ok_or_else(|| Problem::invalid_token("it is unknown or revoked"))?,
                Ok(Err(error)) if !error.is_unavailable() => return Err(error.into()),
                // The cause names the server, and the caller may be anybody.
                _ => {
                    let detail = "the token can't be checked without Postgres";
                    return Err(Problem::unavailable("database_unavailable", detail));
                }
            },
        };
        match grant.expires_at {
            Some(time) if time <= Timestamp::now() => {
                Err(Problem::invalid_token(format_args!("it expired at {time:.0}")))
            }
            _ => Ok(grant),
        }
    }

    /// Renews the lease in the background, so that requests don't have to. If that fails, they do it themselves.
    pub async fn keep_leased(self: Arc<Self>) {
        loop {
            sleep(RENEW_EVERY).await;
            if !self.cache().grants.is_empty() {
                let _reading = self.read_lock.lock().await;
                let _ = timeout(READ_TIMEOUT, self.renew()).await;
            }
        }
    }

    fn remembered(&self, digest: &Digest) -> Option<Arc<Grant>> {
        let cache = self.cache();
        cache.grants.get(digest).filter(|_| cache.is_leased()).cloned()
    }

    async fn read(&self, digest: Digest) -> Result<Option<Arc<Grant>>, StoreError> {
        let _reading = self.read_lock.lock().await;
        if !self.cache().is_leased() {
            self.renew().await?;
        }
        if let Some(grant) = self.remembered(&digest) {
            return Ok(Some(grant));
        }
        let grant = self.store.grant(&digest).await?.map(Arc::new);
        self.cache().grants.extend(grant.clone().map(|grant| (digest, grant)));
        Ok(grant)
    }

    async fn renew(&self) -> Result<(), StoreError> {
        // The answer may be out of date from the moment of the question.
        let asked = Instant::now();
        let revocations = self.store.revocations().await?;
        let mut cache = self.cache();
        if cache.revocations != revocations {
            *cache = TokenCache { revocations, ..TokenCache::default() };
        }
        cache.leased_until = Some(asked + LEASE);
        Ok(())
    }

    fn cache(&self) -> MutexGuard<'_, TokenCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
