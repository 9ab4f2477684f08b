//! The durable topic exchanges, one per tenant, on which other services hear of events.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions};
use lapin::types::FieldTable;
use lapin::{BasicProperties, ExchangeKind};

use crate::server::Link;
use crate::{Broker, BrokerError};

/// AMQP's limit on routing keys.
const SHORT_STRING_BYTES: usize = 255;
const PERSISTENT: u8 = 2;

pub struct Publication<'a> {
    pub tenant: &'a str,
    pub routing_key: &'a str,
    pub message_id: &'a str,
    pub json: &'a str,
}

/// Connects when it is first used, and again after a failure.
pub struct Topics {
    broker: Broker,
    link: Option<Link>,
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

    /// Declares the exchanges of `tenants` and of the publications, and returns once RabbitMQ has
    /// taken responsibility for each of those.
    pub async fn publish(
        &mut self,
        tenants: &[&str],
        publications: &[Publication<'_>],
    ) -> Result<(), BrokerError> {
        let (broker, idle) = (&self.broker, self.link.take());
        let exchange = |tenant| broker.topic(tenant).into();
        let sending = async {
            let link = match idle.filter(|link| link.channel.status().connected()) {
                Some(link) => link,
                None => {
                    let link = broker.link("events").await?;
                    link.channel.confirm_select(ConfirmSelectOptions::default()).await?;
                    link
                }
            };
            for tenant in
                BTreeSet::from_iter(publications.iter().map(|it| it.tenant).chain(tenants.iter().copied()))
            {
                let options = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
                link.channel
                    .exchange_declare(exchange(tenant), ExchangeKind::Topic, options, FieldTable::default())
                    .await?;
            }
            let mut confirms = Vec::with_capacity(publications.len());
            for Publication { tenant, routing_key, message_id, json } in publications {
                let key = routing_key[..routing_key.floor_char_boundary(SHORT_STRING_BYTES)].into();
                let properties = BasicProperties::default()
                    .with_content_type("application/json".into())
                    .with_message_id((*message_id).into())
                    .with_delivery_mode(PERSISTENT);
                let options = BasicPublishOptions::default();
                confirms.push(
                    link.channel
                        .basic_publish(exchange(tenant), key, options, json.as_bytes(), properties)
                        .await?,
                );
            }
            if try_join_all(confirms).await?.iter().any(|confirm| !confirm.is_ack()) {
                return Err(std::io::Error::other("a subscriber's queue refused an event").into());
            }
            Ok(link)
        };
        self.link = Some(broker.attempt(sending).await?);
        Ok(())
    }
}
