//! A producer of start requests over AMQP.

use futures_util::{StreamExt, TryStreamExt};
use lapin::message::Delivery;
use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties};
use serde_json::Value;

use crate::{Api, Cluster, PATIENCE};

const PERSISTENT: u8 = 2;

pub struct Producer {
    pub channel: Channel,
    queues: Value,
    _connection: Connection,
}

impl Producer {
    pub async fn of(cluster: &Cluster) -> Self {
        Self::at(&cluster.launcher.servers.amqp_url, cluster).await
    }

    pub async fn at(amqp_url: &str, api: &Api) -> Self {
        let (connection, channel) = amqp_channel(amqp_url).await;
        channel.confirm_select(Default::default()).await.unwrap();
        Self { channel, queues: api.get("/start-queue").await, _connection: connection }
    }

    /// `which` is a field of `GET /v1/start-queue`.
    pub fn queue(&self, which: &str) -> ShortString {
        self.queues[which].as_str().unwrap().into()
    }

    /// Replaces both queues by quorum queues, as an operator does while no dispatcher runs.
    pub async fn declare_quorum_queues(&self, delivery_limit: i32) {
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        arguments.insert("x-delivery-limit".into(), AMQPValue::LongInt(delivery_limit));
        for queue in ["queue", "deadLetterQueue"].map(|which| self.queue(which)) {
            self.channel.queue_delete(queue.clone(), Default::default()).await.unwrap();
            let durable = QueueDeclareOptions { durable: true, ..Default::default() };
            self.channel.queue_declare(queue, durable, arguments.clone()).await.unwrap();
        }
    }

    /// An empty token or id is left out.
    pub async fn post(&self, token: &str, message_id: &str, body: &str) {
        let mut headers = FieldTable::default();
        if !token.is_empty() {
            headers.insert("Authorization".into(), AMQPValue::LongString(format!("Bearer {token}").into()));
        }
        let mut properties = BasicProperties::default().with_headers(headers).with_delivery_mode(PERSISTENT);
        if !message_id.is_empty() {
            properties = properties.with_message_id(message_id.into());
        }
        let (queue, options) = (self.queue("queue"), Default::default());
        self.channel.basic_publish("".into(), queue, options, body.as_bytes(), properties).await.unwrap();
    }

    /// Waits until RabbitMQ has answered for all that was posted.
    pub async fn confirmed(&self) {
        self.channel.wait_for_confirms().await.unwrap();
    }

    pub async fn dead_letters(&self, count: usize) -> Vec<Delivery> {
        let queue = self.queue("deadLetterQueue");
        let letters = self.channel.basic_consume(queue, "".into(), Default::default(), Default::default());
        let letters = letters.await.unwrap().take(count).try_collect();
        tokio::time::timeout(PATIENCE, letters).await.unwrap().unwrap()
    }
}

pub async fn amqp_channel(url: &str) -> (Connection, Channel) {
    let connection = Connection::connect(url, ConnectionProperties::default()).await.unwrap();
    let channel = connection.create_channel().await.unwrap();
    (connection, channel)
}
