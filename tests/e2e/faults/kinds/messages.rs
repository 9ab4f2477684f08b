//! RabbitMQ delivering too much, too late or nothing.

use lapin::options::ConfirmSelectOptions;
use rand::RngExt;
use weir_devcluster::connect;

use crate::faults::frame::Frame;
use crate::faults::stage::{Stage, WORKERS};
use crate::faults::trap::Caught;

pub async fn duplicate_messages(stage: &mut Stage) {
    for _ in 0..5 {
        let (report, order) = (report(stage).await.release(), order(stage).await.release());
        repeat(stage, &[&order, &report, &order]).await;
    }
}

/// Later than a node waits for its jobs. Then come copies of messages that newer ones have overtaken.
pub async fn late_messages(stage: &mut Stage) {
    let (old_report, old_order) = (report(stage).await.release(), order(stage).await.release());
    let held = order(stage).await;
    stage.linger(3_000..4_000).await;
    held.release();
    repeat(stage, &[&old_order, &old_report]).await;
}

/// Nothing, noise, halves, the other side's messages, and orders with one wrong bit.
pub async fn garbage_messages(stage: &mut Stage) {
    let (report, order) = (report(stage).await.release(), order(stage).await.release());
    let (to_node, to_dispatchers) = (order.body().unwrap(), report.body().unwrap());
    for (like, own, foreign) in [(&order, to_node, to_dispatchers), (&report, to_dispatchers, to_node)] {
        let mut bodies = vec![Vec::new(), b"{}".into(), foreign.into(), own[..own.len() / 2].into()];
        bodies.extend((0..10).map(|power| (0..4 << power).map(|_| stage.random.random::<u8>()).collect()));
        send(stage, like, &bodies).await;
    }
    let flip = |_| {
        let mut body = to_node.to_vec();
        body[stage.random.random_range(0..to_node.len())] ^= 1 << stage.random.random_range(0..8);
        body
    };
    let flipped: Vec<_> = (0..20).map(flip).collect();
    send(stage, &order, &flipped).await;
}

/// Those of the nodes and of the dispatchers.
pub async fn queues_deleted(stage: &mut Stage) {
    let delete = r#"[rabbit_amqqueue:delete(Q, false, false, <<"test">>) || Q <- rabbit_amqqueue:list()]."#;
    stage.servers.evaluate(delete).await;
}

/// The queues live on with their consumers, and nothing is routed to them. A cluster can do this to a queue
/// that is declared again while the other nodes clear up after a dead one.
pub async fn queues_forgotten(stage: &mut Stage) {
    // Older versions take the queue's name, and newer ones the queue.
    let forget = r#"
        Queues = [_ | _] = [Q || Q <- rabbit_amqqueue:list(), rabbit_amqqueue:is_exclusive(Q)],
        [catch rabbit_amqqueue:internal_delete(It, <<"test">>) || Q <- Queues, It <- [Q, amqqueue:get_name(Q)]],
        [] = [Q || Q <- rabbit_amqqueue:list(), lists:member(Q, Queues)]."#;
    stage.servers.evaluate(forget).await;
}

/// Consumers get no word of it.
pub async fn exchange_deleted(stage: &mut Stage) {
    let (_connection, channel) = stage.servers.channel().await;
    for exchange in ["reports", "nodes"] {
        let name = format!("{}.{exchange}", prefix(stage).await);
        channel.exchange_delete(name.into(), Default::default()).await.unwrap();
    }
    // By then dispatchers that are deaf have stopped placing, which the recovery would find.
    stage.linger(3_000..3_500).await;
}

async fn order(stage: &Stage) -> Caught<Frame> {
    stage.frames.set(|frame| frame.lane.is_inbound && frame.carries_jobs()).await
}

async fn report(stage: &Stage) -> Caught<Frame> {
    stage
        .frames
        .set(|it| !it.lane.is_inbound && WORKERS.contains(&it.lane.member) && it.body().is_some())
        .await
}

async fn repeat(stage: &Stage, messages: &[&Frame]) {
    for message in messages {
        send(stage, message, &[message.body().unwrap().into()]).await;
    }
}

/// Sends bodies to where a worker's order or report went.
async fn send(stage: &Stage, like: &Frame, bodies: &[Vec<u8>]) {
    let (exchange, key) = match like.lane.is_inbound {
        true => (format!("{}.nodes", prefix(stage).await), stage.node_id(like.lane.member).await.to_string()),
        false => (format!("{}.reports", prefix(stage).await), String::new()),
    };
    let (_connection, channel) = stage.servers.channel().await;
    channel.confirm_select(ConfirmSelectOptions::default()).await.unwrap();
    for body in bodies {
        let (exchange, key) = (exchange.as_str().into(), key.as_str().into());
        let sent = channel.basic_publish(exchange, key, Default::default(), body, Default::default());
        sent.await.unwrap().await.unwrap();
    }
}

async fn prefix(stage: &Stage) -> String {
    let database = connect(stage.database_url()).await.unwrap();
    database.query_one("SELECT 'weir.' || id FROM cluster", &[]).await.unwrap().get(0)
}
