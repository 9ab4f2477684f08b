//! The durable queue in which producers post start requests, and the one for those that are refused.
//!
//! RabbitMQ's own dead-lettering would copy a request's token along, so Weir does that itself.

use futures_util::StreamExt;
use lapin::options::{
    BasicAckOptions, BasicConsumeOptions, BasicPublishOptions, BasicQosOptions, ConfirmSelectOptions,
    QueueDeclareOptions,
};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Acker, BasicProperties, Consumer};
use tokio::sync::Mutex;

use crate::server::Link;
use crate::topics::{PERSISTENT, short};
use crate::{Broker, BrokerError};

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
    acker: Acker,
}

impl Posted {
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

    async fn link_to_starts(&self, role: &str) -> lapin::Result<Link> {
        let link = self.link(role).await?;
        for queue in [self.start_queue(), self.dead_letter_queue()] {
            let durable = QueueDeclareOptions { durable: true, ..QueueDeclareOptions::default() };
            link.channel.queue_declare(queue.into(), durable, FieldTable::default()).await?;
        }
        Ok(link)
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
        let link = broker.link_to_starts("starts").await?;
        link.channel.basic_qos(PREFETCH, BasicQosOptions::default()).await?;
        let (queue, options) = (broker.start_queue().into(), BasicConsumeOptions::default());
        let consumer = link.channel.basic_consume(queue, "".into(), options, FieldTable::default()).await?;
        Ok(Self { consumer, _link: link })
    }

    /// `None` once the queue or the connection is lost. Cancel safe.
    pub async fn next(&mut self) -> Option<Posted> {
        let delivery = self.consumer.next().await?.ok()?;
        let properties = &delivery.properties;
        let mut headers = properties.headers().iter().flat_map(FieldTable::inner);
        let authorization = headers.find(|(name, _)| name.as_str().eq_ignore_ascii_case("authorization"));
        Some(Posted {
            authorization: authorization.and_then(|(_, value)| text(value)),
            message_id: properties.message_id().as_ref().map(ToString::to_string),
            correlation_id: properties.correlation_id().as_ref().map(ToString::to_string),
            body: delivery.data,
            acker: delivery.acker,
        })
    }
}

fn text(value: &AMQPValue) -> Option<String> {
    match value {
        AMQPValue::ShortString(text) => Some(text.to_string()),
        AMQPValue::LongString(text) => Some(String::from_utf8_lossy(text.as_bytes()).into()),
        AMQPValue::ByteArray(bytes) => Some(String::from_utf8_lossy(bytes.as_slice()).into()),
        _ => None,
    }
}

pub struct DeadLetter {
    pub message_id: Option<String>,
    pub correlation_id: Option<String>,
    pub body: String,
    pub code: &'static str,
    pub reason: String,
}

/// Connects when it is first used. An alarm blocks a connection that publishes, and it takes the
/// consumer's acknowledgements to end the alarm.
pub struct DeadLetters {
    broker: Broker,
    link: Mutex<Option<Link>>,
}

impl DeadLetters {
    pub fn new(broker: Broker) -> Self {
        Self { broker, link: Mutex::default() }
    }

    /// Returns once RabbitMQ has taken responsibility for it.
    pub async fn send(&self, letter: &DeadLetter) -> Result<(), BrokerError> {
        let mut headers = FieldTable::default();
        for (name, value) in [("x-weir-code", letter.code), ("x-weir-reason", &letter.reason)] {
            headers.insert(name.into(), AMQPValue::LongString(value.into()));
        }
        let mut properties = BasicProperties::default().with_headers(headers).with_delivery_mode(PERSISTENT);
        if let Some(id) = &letter.message_id {
            properties = properties.with_message_id(short(id));
        }
        if let Some(id) = &letter.correlation_id {
            properties = properties.with_correlation_id(short(id));
        }
        let mut kept = self.link.lock().await;
        let idle = kept.take().filter(|link| link.channel.status().connected());
        let sending = async {
            let link = match idle {
                Some(link) => link,
                None => {
                    let link = self.broker.link_to_starts("dead letters").await?;
                    link.channel.confirm_select(ConfirmSelectOptions::default()).await?;
                    link
                }
            };
            let options = BasicPublishOptions { mandatory: true, ..BasicPublishOptions::default() };
            let queue = self.broker.dead_letter_queue().into();
            let sent =
                link.channel.basic_publish("".into(), queue, options, letter.body.as_bytes(), properties);
            match sent.await?.await? {
                lapin::Confirmation::Ack(None) => Ok(link),
                _ => Err(std::io::Error::other("the dead-letter queue is gone or full").into()),
            }
        };
        *kept = Some(self.broker.attempt(sending).await?);
        Ok(())
    }
}
