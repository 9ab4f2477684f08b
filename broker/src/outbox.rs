//! Publishing that never makes its caller wait, and reconnects by itself.

use std::time::Duration;

use lapin::options::BasicPublishOptions;
use lapin::{BasicProperties, ConnectionStatus};
use serde::Serialize;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use crate::server::Link;
use crate::{Address, Broker, BrokerError, encode};

/// Messages that may wait for a slow connection: a few for each node of a large cluster.
const CAPACITY: usize = 4096;
const CHECK_EVERY: Duration = Duration::from_secs(1);

type Letter = (Address, Vec<u8>);

/// Sends messages in order, each at most once.
pub struct Outbox {
    letters: mpsc::Sender<Letter>,
    /// Of the latest connection.
    status: watch::Receiver<ConnectionStatus>,
    publisher: JoinHandle<()>,
}

impl Outbox {
    /// Fails if RabbitMQ can't be used now. Later outages are ridden out.
    pub async fn open(broker: &Broker) -> Result<Self, BrokerError> {
        let link = broker.attempt(broker.link("outbox")).await?;
        let (letters, waiting) = mpsc::channel(CAPACITY);
        let (connected, status) = watch::channel(link.connection.status().clone());
        let publisher = tokio::spawn(publish_all(broker.clone(), link, waiting, connected));
        Ok(Self { letters, status, publisher })
    }

    /// False while RabbitMQ is unreachable or blocks publishers.
    pub fn is_open(&self) -> bool {
        let status = self.status.borrow();
        status.connected() && !status.blocked() && self.letters.capacity() > 0
    }

    /// Drops the message if too many wait already.
    pub fn send(&self, to: Address, message: &impl Serialize) {
        match encode(message) {
            Ok(bytes) => drop(self.letters.try_send((to, bytes))),
            Err(error) => tracing::error!("a message could not be encoded: {error}"),
        }
    }

    /// Gives waiting messages a moment to leave.
    pub async fn close(self) {
        let Self { letters, mut publisher, .. } = self;
        drop(letters);
        if tokio::time::timeout(CHECK_EVERY, &mut publisher).await.is_err() {
            publisher.abort();
        }
    }
}

async fn publish_all(
    broker: Broker,
    mut link: Link,
    mut waiting: mpsc::Receiver<Letter>,
    status: watch::Sender<ConnectionStatus>,
) {
    let mut check = tokio::time::interval(CHECK_EVERY);
    check.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let connected = tokio::select! {
            letter = waiting.recv() => match letter {
                Some(letter) => publish(&broker, &link, letter).await.is_ok(),
                None => break,
            },
            _ = check.tick() => link.channel.status().connected(),
        };
        if !connected {
            link = broker.persist(|| broker.link("outbox")).await;
            // What piled up describes a time that has passed.
            while waiting.try_recv().is_ok() {}
            status.send_replace(link.connection.status().clone());
        }
    }
    let _ = link.connection.close(200, "stopping".into()).await;
}

async fn publish(broker: &Broker, link: &Link, (to, bytes): Letter) -> lapin::Result<()> {
    let (exchange, key) = broker.route(to);
    let (options, properties) = (BasicPublishOptions::default(), BasicProperties::default());
    link.channel.basic_publish(exchange.into(), key.into(), options, &bytes, properties).await.map(drop)
}
