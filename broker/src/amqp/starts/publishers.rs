//! Copying a start request to the dead-letter queue, or to the back of its own.

use std::sync::Arc;

use lapin::BasicProperties;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::types::{AMQPValue, FieldTable};
use tokio::sync::Mutex;

use super::Posted;
use super::declare::ensure_queue;
use crate::amqp::server::Link;
use crate::amqp::topics::{PERSISTENT, short};
use crate::{Broker, BrokerError};

pub struct DeadLetter {
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub body: String,
    pub code: &'static str,
    pub reason: String,
}

/// Sends one letter at a time, because a letter that RabbitMQ returns doesn't say which it was.
pub struct DeadLetters(Mutex<QueuePublisher>);

impl DeadLetters {
    pub fn new(broker: Broker) -> Self {
        Self(Mutex::new(QueuePublisher::new(broker.dead_letter_queue(), "dead letters", broker)))
    }

    /// Returns once RabbitMQ has taken responsibility for it.
    pub async fn send(&self, letter: &DeadLetter) -> Result<(), BrokerError> {
        let headers = [("x-weir-code", letter.code), ("x-weir-reason", &letter.reason)];
        let properties = persistent(headers, &letter.message_id, &letter.correlation_id);
        self.0.lock().await.publish(letter.body.as_bytes(), properties).await
    }
}

/// Replaces a request by a copy that has never been delivered.
///
/// A quorum queue drops a message that has been delivered too often, and a request is delivered again
/// whenever a connection ends while it waits for Postgres. Weir can't lift the limit of a queue that exists.
pub struct Requeuer(QueuePublisher);

impl Requeuer {
    pub fn new(broker: Broker) -> Self {
        Self(QueuePublisher::new(broker.start_queue(), "requeued starts", broker))
    }

    /// Returns once RabbitMQ has taken responsibility for the copy.
    pub async fn send(&self, posted: &Posted) -> Result<(), BrokerError> {
        let headers = posted.authorization.as_deref().map(|token| ("authorization", token));
        let mut properties = persistent(headers, &posted.message_id, &posted.correlation_id);
        if let Some(priority) = posted.properties.priority() {
            properties = properties.with_priority(*priority);
        }
        if let Some(expiration) = posted.properties.expiration() {
            properties = properties.with_expiration(expiration.clone());
        }
        self.0.publish(&posted.body, properties).await
    }
}

fn persistent<'a>(
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
    message_id: &Option<String>,
    correlation_id: &Option<String>,
) -> BasicProperties {
    let mut table = FieldTable::default();
    for (name, value) in headers {
        table.insert(name.into(), AMQPValue::LongString(value.into()));
    }
    let mut properties = BasicProperties::default().with_headers(table).with_delivery_mode(PERSISTENT);
    if let Some(id) = message_id {
        properties = properties.with_message_id(short(id));
    }
    if let Some(id) = correlation_id {
        properties = properties.with_correlation_id(short(id));
    }
    properties
}

/// Connects when it is first used, and not on the consumer's connection: an alarm blocks a connection that
/// publishes, and it takes the consumer's acknowledgements to end the alarm.
struct QueuePublisher {
    queue: String,
    role: &'static str,
    broker: Broker,
    link: Mutex<Option<Arc<Link>>>,
}

impl QueuePublisher {
    fn new(queue: String, role: &'static str, broker: Broker) -> Self {
        Self { queue, role, broker, link: Mutex::default() }
    }

    async fn publish(&self, body: &[u8], properties: BasicProperties) -> Result<(), BrokerError> {
        let sending = async {
            let link = self.link().await?;
            if link.connection.status().blocked() {
                return Err(std::io::Error::other("an alarm blocks publishers").into());
            }
            let options = BasicPublishOptions { mandatory: true, ..BasicPublishOptions::default() };
            let sent =
                link.channel.basic_publish("".into(), self.queue.as_str().into(), options, body, properties);
            if matches!(sent.await?.await?, lapin::Confirmation::Ack(None)) {
                return Ok(());
            }
            // The next connection declares the queue again.
            self.link.lock().await.take();
            Err(std::io::Error::other(format!("the queue {} is gone or full", self.queue)).into())
        };
        self.broker.attempt(sending).await
    }

    async fn link(&self) -> lapin::Result<Arc<Link>> {
        let mut kept = self.link.lock().await;
        if let Some(link) = kept.as_ref().filter(|link| link.channel.status().connected()) {
            return Ok(link.clone());
        }
        let link = self.broker.link(self.role).await?;
        ensure_queue(&link.connection, &self.queue).await?;
        link.channel.confirm_select(ConfirmSelectOptions::default()).await?;
        Ok(kept.insert(Arc::new(link)).clone())
    }
}
