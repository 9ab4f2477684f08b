//! Making sure that the two durable queues exist, whatever type an operator has given them.

use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Connection, Queue};

/// RabbitMQ 4 drops a message from a quorum queue after 20 redeliveries, unless the queue says otherwise.
/// Only it takes -1 for no limit, while this number means the same to every version.
const DELIVERY_LIMIT: i32 = i32::MAX;

/// A queue that exists is used as it is, since declaring it with other arguments than its own is an error.
/// A new one gets the virtual host's default type, which AMQP has no way to ask for beforehand.
pub(super) async fn ensure_queue(connection: &Connection, name: &str) -> lapin::Result<Queue> {
    // A refusal closes the channel, so each attempt has its own.
    let declare = async |passive, arguments| {
        let options = QueueDeclareOptions { passive, durable: true, ..QueueDeclareOptions::default() };
        connection.create_channel().await?.queue_declare(name.into(), options, arguments).await
    };
    let is_refused = |result: &lapin::Result<Queue>| result.as_ref().is_err_and(|it| it.is_amqp_soft_error());

    let existing = declare(true, FieldTable::default()).await;
    if !is_refused(&existing) {
        return existing;
    }
    let mut unlimited = FieldTable::default();
    unlimited.insert("x-delivery-limit".into(), AMQPValue::LongInt(DELIVERY_LIMIT));
    let quorum = declare(false, unlimited).await;
    // A classic queue refuses that argument.
    if is_refused(&quorum) { declare(false, FieldTable::default()).await } else { quorum }
}
