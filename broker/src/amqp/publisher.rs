//! Publishing that never makes its caller wait, and reconnects by itself.

use std::time::Duration;

use lapin::options::BasicPublishOptions;
use lapin::{BasicProperties, ConnectionStatus};
use serde::Serialize;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use weir_protocol::encode;

use crate::amqp::server::{Address, Link};
use crate::{Broker, BrokerError};

/// Messages that may wait for a slow connection: a few for each node of a large cluster.
const CAPACITY: usize = 4096;
const CHECK_EVERY: Duration = Duration::from_secs(1);

type Addressed = (Address, Vec<u8>);

pub struct AmqpPublisher {
    messages: mpsc::Sender<Addressed>,
    /// Of the latest connection.
    status: watch::Receiver<ConnectionStatus>,
    publisher: JoinHandle<()>,
}

impl AmqpPublisher {
    pub async fn open(broker: &Broker) -> Result<Self, BrokerError> {
        let link = broker.attempt(broker.link("publisher")).await?;
        let (messages, waiting) = mpsc::channel(CAPACITY);
        let (connected, status) = watch::channel(link.connection.status().clone());
        let publisher = tokio::spawn(publish_all(broker.clone(), link, waiting, connected));
        Ok(Self { messages, status, publisher })
    }

    pub fn is_open(&self) -> bool {
        let status = self.status.borrow();
        status.connected() && !status.blocked() && self.messages.capacity() > 0
    }

    /// Drops the message if too many wait already.
    pub(crate) fn send(&self, to: Address, message: &impl Serialize) {
        match encode(message) {
            Ok(bytes) => drop(self.messages.try_send((to, bytes))),
            Err(error) => tracing::error!("a message could not be encoded: {error}"),
        }
    }

    pub async fn close(self) {
        let Self { messages, mut publisher, .. } = self;
        drop(messages);
        if tokio::time::timeout(CHECK_EVERY, &mut publisher).await.is_err() {
            publisher.abort();
        }
    }
}

async fn publish_all(
    broker: Broker,
    mut link: Link,
    mut waiting: mpsc::Receiver<Addressed>,
    status: watch::Sender<ConnectionStatus>,
) {
    let mut check = tokio::time::interval(CHECK_EVERY);
    check.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let connected = tokio::select! {
            message = waiting.recv() => match message {
                Some(message) => publish(&broker, &link, message).await.is_ok(),
                None => break,
            },
            _ = check.tick() => link.channel.status().connected(),
        };
        if !connected {
            link = broker.persist(|| broker.link("publisher")).await;
            // The messages that piled up during the outage are out of date.
            while waiting.try_recv().is_ok() {}
            status.send_replace(link.connection.status().clone());
        }
    }
    let _ = link.connection.close(200, "stopping".into()).await;
}

async fn publish(broker: &Broker, link: &Link, (to, bytes): Addressed) -> lapin::Result<()> {
    let (exchange, key) = broker.route(to);
    let (options, properties) = (BasicPublishOptions::default(), BasicProperties::default());
    link.channel.basic_publish(exchange.into(), key.into(), options, &bytes, properties).await.map(drop)
}
