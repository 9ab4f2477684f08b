//! The durable queue in which producers post start requests, and the one for those that are refused.
//!
//! RabbitMQ's own dead-lettering would copy a request's token along, so Weir does that itself.

mod declare;
mod publishers;

use futures_util::StreamExt;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Acker, BasicProperties, Consumer};

use crate::amqp::server::Link;
use crate::{Broker, BrokerError};
use declare::ensure_queue;
pub use publishers::{DeadLetter, DeadLetters, Requeuer};

/// How many requests one dispatcher has in hand, and so can commit together.
const PREFETCH: u16 = 256;

pub struct StartQueue {
    consumer: Consumer,
    _link: Link,
}

/// It has no `Debug`, so that it can't end up in a log.
pub struct Posted {
    pub authorization: Option<String>,
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub body: Vec<u8>,
    /// Whether its queue counts how often it is delivered, and it has been before.
    pub has_counted_deliveries: bool,
    properties: BasicProperties,
    acker: Acker,
}

impl Posted {
    pub fn header(&self, name: &str) -> Option<String> {
        header(&self.properties, name).and_then(text)
    }

    pub async fn ack(self) {
        // This fails only if the channel is gone, and then the request comes again.
        let _ = self.acker.ack(BasicAckOptions::default()).await;
    }
}

impl Broker {
    pub fn start_queue(&self) -> String {
        format!("weir.{}.starts", self.cluster)
    }

    pub fn dead_letter_queue(&self) -> String {
        format!("{}.dead", self.start_queue())
    }
}

impl StartQueue {
    pub async fn open(broker: &Broker) -> Result<Self, BrokerError> {
        broker.attempt(Self::subscribe(broker)).await
    }

    /// Keeps trying.
    pub async fn reopen(broker: &Broker) -> Self {
        broker.persist(|| Self::subscribe(broker)).await
    }

    async fn subscribe(broker: &Broker) -> lapin::Result<Self> {
        let link = broker.link("starts").await?;
        ensure_queue(&link.connection, &broker.start_queue()).await?;
        // The dead-letter queue may live on a node that is down, which need not hold up good requests.
        if let Err(error) = ensure_queue(&link.connection, &broker.dead_letter_queue()).await {
            tracing::warn!(%error, "the dead-letter queue is unavailable");
        }
        link.channel.basic_qos(PREFETCH, BasicQosOptions::default()).await?;
        let (queue, options) = (broker.start_queue().into(), BasicConsumeOptions::default());
        let consumer = link.channel.basic_consume(queue, "".into(), options, FieldTable::default()).await?;
        Ok(Self { consumer, _link: link })
    }

    /// `None` once the queue or the connection is lost. Cancel safe.
    pub async fn next(&mut self) -> Option<Posted> {
        let delivery = self.consumer.next().await?.ok()?;
        let properties = &delivery.properties;
        Some(Posted {
            authorization: header(properties, "authorization").and_then(text),
            message_id: properties.message_id().as_ref().map(ToString::to_string),
            correlation_id: properties.correlation_id().as_ref().map(ToString::to_string),
            body: delivery.data,
            has_counted_deliveries: delivery.redelivered && header(properties, "x-delivery-count").is_some(),
            properties: delivery.properties,
            acker: delivery.acker,
        })
    }
}

fn header<'a>(properties: &'a BasicProperties, wanted: &str) -> Option<&'a AMQPValue> {
    let mut headers = properties.headers().iter().flat_map(FieldTable::inner);
    headers.find(|(name, _)| name.as_str().eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
}

fn text(value: &AMQPValue) -> Option<String> {
    match value {
        AMQPValue::ShortString(text) => Some(text.to_string()),
        AMQPValue::LongString(text) => Some(String::from_utf8_lossy(text.as_bytes()).into()),
        AMQPValue::ByteArray(bytes) => Some(String::from_utf8_lossy(bytes.as_slice()).into()),
        _ => None,
    }
}
