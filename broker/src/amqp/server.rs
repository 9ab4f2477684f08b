//! Connections to RabbitMQ, and the names that one cluster uses on it.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use lapin::options::ExchangeDeclareOptions;
use lapin::types::FieldTable;
use lapin::{Channel, Connection, ConnectionProperties, ExchangeKind};
use weir_protocol::NodeId;

use crate::amqp::server_url::ServerUrl;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum BrokerError {
    #[error("the AMQP URL is not usable: {0}. Expected amqp://USER:PASSWORD@HOST:PORT/VHOST")]
    Url(String),
    #[error("can't use RabbitMQ at {server}: {cause}. Check that it is running, and --amqp-url")]
    Unavailable { server: String, cause: String },
}

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Node(NodeId),
    /// Every dispatcher gets a copy.
    Dispatchers,
}

/// One cluster's part of a RabbitMQ virtual host.
#[derive(Clone)]
pub struct Broker {
    url: ServerUrl,
    pub(crate) cluster: Arc<str>,
}

/// A channel on a connection of its own, so that a blocked publisher never stalls a consumer.
pub(crate) struct Link {
    pub connection: Connection,
    pub channel: Channel,
}

impl Broker {
    /// Checks the URL without connecting.
    pub fn new(url: &str, cluster: &str) -> Result<Self, BrokerError> {
        Ok(Self { url: ServerUrl::parse(url)?, cluster: cluster.into() })
    }

    pub(crate) fn node_queue(&self, node: NodeId) -> String {
        format!("weir.{}.node.{node}", self.cluster)
    }

    fn reports_exchange(&self) -> String {
        format!("weir.{}.reports", self.cluster)
    }

    /// Routes by a node's id, since its queue can't always keep its name.
    fn nodes_exchange(&self) -> String {
        format!("weir.{}.nodes", self.cluster)
    }

    /// The exchange and the routing key that lead to an address.
    pub(crate) fn route(&self, to: Address) -> (String, String) {
        match to {
            Address::Node(node) => (self.nodes_exchange(), node.to_string()),
            Address::Dispatchers => (self.reports_exchange(), String::new()),
        }
    }

    /// Connects and declares the exchanges, which a restarted RabbitMQ has forgotten.
    pub(crate) async fn link(&self, role: &str) -> lapin::Result<Link> {
        let name = format!("weir.{} {role}", self.cluster);
        let properties = ConnectionProperties::default().with_connection_name(name.into());
        let connection = self.url.connect(properties).await?;
        let channel = connection.create_channel().await?;
        for (name, kind) in
            [(self.reports_exchange(), ExchangeKind::Fanout), (self.nodes_exchange(), ExchangeKind::Direct)]
        {
            let options = ExchangeDeclareOptions::default();
            channel.exchange_declare(name.into(), kind, options, FieldTable::default()).await?;
        }
        Ok(Link { connection, channel })
    }

    /// Makes one attempt to set something up on the server, within a time limit.
    pub(crate) async fn attempt<T>(
        &self,
        set_up: impl Future<Output = lapin::Result<T>>,
    ) -> Result<T, BrokerError> {
        let cause = match tokio::time::timeout(CONNECT_TIMEOUT, set_up).await {
            Ok(Ok(done)) => return Ok(done),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer within {CONNECT_TIMEOUT:?}"),
        };
        Err(BrokerError::Unavailable { server: self.url.server(), cause })
    }

    /// Repeats [`Self::attempt`], with backoff, until it succeeds.
    pub(crate) async fn persist<T, F>(&self, set_up: impl Fn() -> F) -> T
    where
        F: Future<Output = lapin::Result<T>>,
    {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(2))
            .with_max_times(10)
            .with_jitter();
        loop {
            match (|| self.attempt(set_up())).retry(backoff).await {
                Ok(done) => {
                    tracing::info!("connected to RabbitMQ again");
                    return done;
                }
                Err(error) => tracing::warn!("{error}"),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in ["amqp:/u:hunter2@h", "http://u:hunter2@h", "amqp://u:hunter2@h:x", "amqp://u:1/hunter2@h"]
        {
            let error = Broker::new(url, "c").err().expect(url).to_string();
            assert!(error.contains("AMQP URL") && !error.contains("hunter2"), "{error}");
        }
    }
}
