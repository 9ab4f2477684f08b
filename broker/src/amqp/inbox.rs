//! A process's own queue, declared again whenever it or its connection is lost.

use std::marker::PhantomData;
use std::time::UNIX_EPOCH;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use lapin::options::{BasicAckOptions, BasicConsumeOptions, QueueBindOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{Acker, Channel, Consumer};
use serde::de::DeserializeOwned;
use weir_protocol::decode;

use crate::amqp::server::{Address, Link};
use crate::{Broker, BrokerError};

/// Receives messages of type `T`.
pub struct AmqpInbox<T> {
    broker: Broker,
    address: Address,
    state: State,
    message: PhantomData<fn() -> T>,
}

enum State {
    Open(Box<Subscription>),
    Reopening(BoxFuture<'static, Subscription>),
}

struct Subscription {
    consumer: Consumer,
    _link: Link,
}

pub enum Received<T> {
    Message(T, Receipt),
    /// The queue is gone, with whatever it held.
    Lost,
    /// There is a new, empty queue.
    Reopened,
}

/// Acknowledges a message that a node got from RabbitMQ. No other message needs that.
#[derive(Default)]
pub struct Receipt(Option<Acker>);

impl Receipt {
    /// Acknowledges this message and all before it.
    pub async fn ack(self) {
        let Some(acker) = self.0 else { return };
        // This fails only if the queue is gone, which the inbox reports.
        let _ = acker.ack(BasicAckOptions { multiple: true }).await;
    }
}

impl<T: DeserializeOwned> AmqpInbox<T> {
    pub(crate) async fn open(broker: &Broker, address: Address) -> Result<Self, BrokerError> {
        let state = State::Open(Box::new(broker.attempt(subscribe(broker, address)).await?));
        Ok(Self { broker: broker.clone(), address, state, message: PhantomData })
    }

    pub fn reopen(&mut self) {
        if matches!(self.state, State::Open(_)) {
            let (broker, address) = (self.broker.clone(), self.address);
            let reopen = async move { broker.persist(|| subscribe(&broker, address)).await };
            self.state = State::Reopening(reopen.boxed());
        }
    }

    pub async fn next(&mut self) -> Received<T> {
        loop {
            let delivery = match &mut self.state {
                State::Open(subscription) => subscription.consumer.next().await,
                State::Reopening(subscription) => {
                    self.state = State::Open(Box::new(subscription.await));
                    return Received::Reopened;
                }
            };
            let Some(Ok(delivery)) = delivery else {
                tracing::warn!("lost the queue on RabbitMQ; reconnecting");
                self.reopen();
                return Received::Lost;
            };
            match decode(&delivery.data) {
                Ok(message) => return Received::Message(message, Receipt(Some(delivery.acker))),
                // The next acknowledgement covers it.
                Err(error) => tracing::warn!("dropped a message that is not Weir's: {error}"),
            }
        }
    }
}

async fn subscribe(broker: &Broker, address: Address) -> lapin::Result<Subscription> {
    let mut link = broker.link("inbox").await?;
    let name = match address {
        Address::Node(node) => broker.node_queue(node),
        Address::Dispatchers => String::new(),
    };
    let queue = match declare_exclusive(&link.channel, &name).await {
        // RabbitMQ 4 keeps the name of an exclusive queue locked for as long as the node that had it is down.
        Err(error) if error.is_amqp_soft_error() && !name.is_empty() => {
            link.channel = link.connection.create_channel().await?;
            let suffix = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
            declare_exclusive(&link.channel, &format!("{name}.{suffix}")).await?
        }
        declared => declared?,
    };
    let (channel, none) = (&link.channel, FieldTable::default);
    let (exchange, key) = broker.route(address);
    channel
        .queue_bind(queue.clone(), exchange.into(), key.into(), QueueBindOptions::default(), none())
        .await?;
    let no_ack = address == Address::Dispatchers;
    // No prefetch limit: dispatchers keep the queue shallow, and a node can only order or give
    // back the jobs that it has in hand.
    let options = BasicConsumeOptions { no_ack, ..Default::default() };
    let consumer = channel.basic_consume(queue, "".into(), options, none()).await?;
    Ok(Subscription { consumer, _link: link })
}

/// Returns the queue's name, which the server chooses if the given one is empty.
async fn declare_exclusive(channel: &Channel, name: &str) -> lapin::Result<ShortString> {
    let exclusive = QueueDeclareOptions { exclusive: true, ..Default::default() };
    // The virtual host's default may be a type that can't be exclusive.
    let mut classic = FieldTable::default();
    classic.insert("x-queue-type".into(), AMQPValue::LongString("classic".into()));
    Ok(channel.queue_declare(name.into(), exclusive, classic).await?.name().clone())
}
