//! The durable topic exchanges, one per tenant, on which other services hear of events.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions};
use lapin::types::FieldTable;
use lapin::{BasicProperties, ExchangeKind};
use tokio::time::{Instant, timeout};

use crate::amqp::server::Link;
use crate::{Broker, BrokerError};

/// AMQP's limit on routing keys.
const SHORT_STRING_BYTES: usize = 255;
pub(crate) const PERSISTENT: u8 = 2;
/// The caller has a transaction open, which Postgres ends after ten seconds.
const TIME_TO_SEND: Duration = Duration::from_secs(2);
const TIME_TO_CONFIRM: Duration = Duration::from_secs(5);

pub(crate) fn short(text: &str) -> lapin::types::ShortString {
    text[..text.floor_char_boundary(SHORT_STRING_BYTES)].into()
}

pub struct Publication<'a> {
    pub tenant: &'a str,
    /// Publications about one subject reach every queue in their order.
    pub subject: &'a str,
    pub routing_key: &'a str,
    pub message_id: &'a str,
    pub json: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// RabbitMQ has taken responsibility for it.
    Confirmed,
    /// A queue rejected it, or no answer came. Other queues may have it.
    Refused,
    NotSent,
}

/// Connects when it is first used, and again after a failure.
pub struct Topics {
    broker: Broker,
    link: Option<Link>,
}

/// Exchanges that exist.
pub struct Declared<'a> {
    broker: &'a Broker,
    link: &'a Link,
}

impl Broker {
    pub fn topic(&self, tenant: &str) -> String {
        format!("weir.{}.events.{tenant}", self.cluster)
    }
}

impl Topics {
    pub fn new(broker: Broker) -> Self {
        Self { broker, link: None }
    }

    /// Makes sure of these tenants' exchanges.
    pub async fn declare(
        &mut self,
        tenants: impl Iterator<Item = &str>,
    ) -> Result<Declared<'_>, BrokerError> {
        let broker = &self.broker;
        // A connection that an alarm has blocked can't even be closed, so it is kept.
        let kept = self.link.take().filter(|link| link.channel.status().connected());
        let link = self.link.insert(match kept {
            Some(link) => link,
            None => broker.attempt(confirming_link(broker)).await?,
        });
        let declaring = async {
            if link.connection.status().blocked() {
                return Err(std::io::Error::other("an alarm blocks publishers").into());
            }
            for tenant in tenants {
                let options = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
                let exchange = broker.topic(tenant).into();
                link.channel
                    .exchange_declare(exchange, ExchangeKind::Topic, options, FieldTable::default())
                    .await?;
            }
            Ok(())
        };
        broker.attempt(declaring).await?;
        Ok(Declared { broker, link })
    }
}

async fn confirming_link(broker: &Broker) -> lapin::Result<Link> {
    let link = broker.link("events").await?;
    link.channel.confirm_select(ConfirmSelectOptions::default()).await?;
    Ok(link)
}

impl Declared<'_> {
    /// Says what became of each. A full queue may reject one message and take the next, so a
    /// subject's next one waits for the confirmation of its last.
    pub async fn publish(&self, publications: &[Publication<'_>]) -> Vec<Delivery> {
        let mut subjects: HashMap<&str, usize> = HashMap::new();
        let mut by_subject: Vec<Vec<(&Publication, &mut Delivery)>> = Vec::new();
        let mut deliveries = vec![Delivery::NotSent; publications.len()];
        for (publication, delivery) in publications.iter().zip(&mut deliveries) {
            let of_subject = *subjects.entry(publication.subject).or_insert_with(|| {
                by_subject.push(Vec::new());
                by_subject.len() - 1
            });
            by_subject[of_subject].push((publication, delivery));
        }
        let deadline = Instant::now() + TIME_TO_SEND;
        join_all(by_subject.into_iter().map(|of_subject| self.publish_in_turn(of_subject, deadline))).await;
        deliveries
    }

    async fn publish_in_turn(&self, of_subject: Vec<(&Publication<'_>, &mut Delivery)>, deadline: Instant) {
        for (publication, delivery) in of_subject {
            let is_confirmed = matches!(timeout(TIME_TO_CONFIRM, self.send(publication)).await, Ok(Ok(true)));
            *delivery = if is_confirmed { Delivery::Confirmed } else { Delivery::Refused };
            if !is_confirmed || Instant::now() > deadline {
                return;
            }
        }
    }

    async fn send(&self, publication: &Publication<'_>) -> lapin::Result<bool> {
        let Publication { tenant, routing_key, message_id, json, .. } = publication;
        let exchange = self.broker.topic(tenant).into();
        let key = short(routing_key);
        let properties = BasicProperties::default()
            .with_content_type("application/json".into())
            .with_message_id(short(message_id))
            .with_delivery_mode(PERSISTENT);
        let options = BasicPublishOptions::default();
        let confirm =
            self.link.channel.basic_publish(exchange, key, options, json.as_bytes(), properties).await?;
        Ok(confirm.await?.is_ack())
    }
}
