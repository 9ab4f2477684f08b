//! RabbitMQ delivering too much, too late or nothing.

use lapin::options::ConfirmSelectOptions;
use rand::RngExt;
use weir_tests::{amqp_channel, select};

use crate::faults::frame::Frame;
use crate::faults::interceptor::Caught;
use crate::faults::testbed::{Testbed, WORKERS};

pub async fn duplicate_messages(testbed: &mut Testbed) {
    for _ in 0..5 {
        let (report, order) = (report(testbed).await.release(), order(testbed).await.release());
        repeat(testbed, &[&order, &report, &order]).await;
    }
}

/// Later than a node waits for its jobs. Then come copies of messages that newer ones have overtaken.
pub async fn late_messages(testbed: &mut Testbed) {
    let (old_report, old_order) = (report(testbed).await.release(), order(testbed).await.release());
    let held = order(testbed).await;
    testbed.linger(3_000..4_000).await;
    held.release();
    repeat(testbed, &[&old_order, &old_report]).await;
}

/// Nothing, noise, halves, the other side's messages, and orders with one wrong bit.
pub async fn garbage_messages(testbed: &mut Testbed) {
    let (report, order) = (report(testbed).await.release(), order(testbed).await.release());
    let (to_node, to_dispatchers) = (order.body().unwrap(), report.body().unwrap());
    for (like, own, foreign) in [(&order, to_node, to_dispatchers), (&report, to_dispatchers, to_node)] {
        let mut bodies = vec![Vec::new(), b"{}".into(), foreign.into(), own[..own.len() / 2].into()];
        bodies.extend((0..10).map(|power| (0..4 << power).map(|_| testbed.random.random::<u8>()).collect()));
        send(testbed, like, &bodies).await;
    }
    let flip = |_| {
        let mut body = to_node.to_vec();
        body[testbed.random.random_range(0..to_node.len())] ^= 1 << testbed.random.random_range(0..8);
        body
    };
    let flipped: Vec<_> = (0..20).map(flip).collect();
    send(testbed, &order, &flipped).await;
}

/// Those of the nodes and of the dispatchers.
pub async fn queues_deleted(testbed: &mut Testbed) {
    let delete = r#"[rabbit_amqqueue:delete(Q, false, false, <<"test">>) || Q <- rabbit_amqqueue:list()]."#;
    testbed.servers.evaluate(delete).await;
}

/// The queues live on with their consumers, and nothing is routed to them. A cluster can do this to a queue
/// that is declared again while the other nodes clear up after a dead one.
pub async fn queues_forgotten(testbed: &mut Testbed) {
    // Older versions take the queue's name, and newer ones the queue.
    let forget = r#"
        Queues = [_ | _] = [Q || Q <- rabbit_amqqueue:list(), rabbit_amqqueue:is_exclusive(Q)],
        [catch rabbit_amqqueue:internal_delete(It, <<"test">>) || Q <- Queues, It <- [Q, amqqueue:get_name(Q)]],
        [] = [Q || Q <- rabbit_amqqueue:list(), lists:member(Q, Queues)]."#;
    testbed.servers.evaluate(forget).await;
}

/// Consumers get no word of it.
pub async fn exchange_deleted(testbed: &mut Testbed) {
    let (_connection, channel) = amqp_channel(&testbed.servers.urls().amqp_url).await;
    for exchange in ["reports", "nodes"] {
        let name = format!("{}.{exchange}", prefix(testbed).await);
        channel.exchange_delete(name.into(), Default::default()).await.unwrap();
    }
    // By then dispatchers that are deaf have stopped placing, which the recovery would find.
    testbed.linger(3_000..3_500).await;
}

async fn order(testbed: &Testbed) -> Caught<Frame> {
    testbed.frames.set(|frame| frame.direction.is_inbound && frame.carries_jobs()).await
}

async fn report(testbed: &Testbed) -> Caught<Frame> {
    let is_sent = |it: &Frame| !it.direction.is_inbound && it.body().is_some();
    testbed.frames.set(move |it| WORKERS.contains(&it.direction.member) && is_sent(it)).await
}

async fn repeat(testbed: &Testbed, messages: &[&Frame]) {
    for message in messages {
        send(testbed, message, &[message.body().unwrap().into()]).await;
    }
}

/// Sends bodies to where a worker's order or report went.
async fn send(testbed: &Testbed, like: &Frame, bodies: &[Vec<u8>]) {
    let (exchange, key) = match like.direction.is_inbound {
        true => (
            format!("{}.nodes", prefix(testbed).await),
            testbed.node_id(like.direction.member).await.to_string(),
        ),
        false => (format!("{}.reports", prefix(testbed).await), String::new()),
    };
    let (_connection, channel) = amqp_channel(&testbed.servers.urls().amqp_url).await;
    channel.confirm_select(ConfirmSelectOptions::default()).await.unwrap();
    for body in bodies {
        let (exchange, key) = (exchange.as_str().into(), key.as_str().into());
        let sent = channel.basic_publish(exchange, key, Default::default(), body, Default::default());
        sent.await.unwrap().await.unwrap();
    }
}

async fn prefix(testbed: &Testbed) -> String {
    select(testbed.database_url(), "SELECT 'weir.' || id FROM cluster").await.remove(0)
}
