//! Finding the server that a database URL names, and opening connections to it.

mod failover;
mod pooler;
mod tls;
mod url;

use std::error::Error as _;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::task::AbortHandle;
use tokio_postgres::config::{LoadBalanceHosts, TargetSessionAttrs};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryMessage};

use crate::error::root_cause;
use crate::{Result, StoreError};
pub(crate) use failover::Primary;
use url::{Endpoint, ServerUrl};

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long one host of several may stay silent before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(500);

/// The hosts of one URL, of which any that suits may serve a connection.
pub(crate) struct Server {
    url: ServerUrl,
    /// The index of the host that answered last, which is tried first.
    last_good: AtomicUsize,
}

/// An open connection, and the means to close it whatever it is waiting for.
pub(crate) struct Session {
    pub client: Client,
    pub socket: AbortHandle,
}

/// Connects as Weir's own processes do, for tools that run SQL of their own.
pub async fn connect_client(url: &str) -> Result<Client> {
    Ok(Server::new(url, TargetSessionAttrs::Any)?.open().await?.client)
}

impl Server {
    pub fn new(url: &str, wanted: TargetSessionAttrs) -> Result<Self> {
        Ok(Self { url: ServerUrl::parse(url, wanted)?, last_good: AtomicUsize::new(0) })
    }

    /// Returns the first connection that any host grants, or else what each of them said.
    pub async fn open(&self) -> Result<Session> {
        let endpoints = &self.url.endpoints;
        let first = match self.url.load_balance {
            LoadBalanceHosts::Random => rand::random_range(0..endpoints.len()),
            _ => self.last_good.load(Ordering::Relaxed),
        };
        let mut untried = (first..endpoints.len()).chain(0..first);
        let (mut attempts, mut refusals) = (FuturesUnordered::new(), Vec::new());
        while refusals.len() < endpoints.len() {
            let attempt = |index| async move { (index, self.open_at(&endpoints[index]).await) };
            attempts.extend(untried.next().map(attempt));
            match tokio::time::timeout(HEAD_START, attempts.next()).await {
                Ok(Some((index, Ok(session)))) => {
                    self.last_good.store(index, Ordering::Relaxed);
                    return Ok(session);
                }
                Ok(Some((index, Err(cause)))) => refusals.push(format!("{}: {cause}", endpoints[index].name)),
                Ok(None) | Err(_) => {}
            }
        }
        Err(StoreError::Unavailable(refusals.join("; ")))
    }

    async fn open_at(&self, endpoint: &Endpoint) -> Result<Session, String> {
        let mut causes = Vec::new();
        for config in &endpoint.attempts {
            let connecting = tokio::time::timeout(CONNECT_TIMEOUT, config.connect(self.url.tls.clone()));
            match connecting.await.map_err(|_| format!("no connection within {CONNECT_TIMEOUT:?}"))? {
                Ok((client, socket)) => {
                    return Ok(Session { client, socket: tokio::spawn(socket).abort_handle() });
                }
                Err(error) => {
                    causes.push(root_cause(&error));
                    if !may_depend_on_encryption(&error) {
                        break;
                    }
                }
            }
        }
        causes.dedup();
        Err(causes.join(", and then "))
    }

    /// Where the server is, without the credentials.
    pub fn name(&self) -> String {
        Vec::from_iter(self.url.endpoints.iter().map(|endpoint| endpoint.name.as_str())).join(",")
    }
}

/// A failed handshake, or a refusal by `pg_hba.conf` or by a pooler. A server that is merely full or
/// starting must not be asked again in plain text, which it might grant a moment later.
fn may_depend_on_encryption(error: &tokio_postgres::Error) -> bool {
    let refusals = [SqlState::INVALID_AUTHORIZATION_SPECIFICATION, SqlState::PROTOCOL_VIOLATION];
    match error.code() {
        Some(code) => refusals.contains(code),
        // The driver tells its kinds of error apart only in their text.
        None => error.source().is_some() && error.to_string().contains("TLS handshake"),
    }
}

impl Session {
    /// The one value that a query returns. It prepares no statement, so it works through any pooler.
    async fn ask(&self, query: &str) -> Result<String> {
        let answer = self.client.simple_query(query).await;
        let messages = answer.map_err(|error| StoreError::Unavailable(root_cause(&error)))?;
        let value = messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        value.map(Into::into).ok_or_else(|| StoreError::Sql(format!("`{query}` returned nothing")))
    }
}
