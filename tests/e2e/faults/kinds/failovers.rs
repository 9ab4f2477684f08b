//! Servers whose address comes to lead to another server.

use std::sync::atomic::Ordering;
use std::time::SystemTime;

use weir_tests::{Producer, Standby};

use crate::faults::frame::Server;
use crate::faults::rabbitmq_nodes::NODES;
use crate::faults::stage::Stage;

const QUEUED_STARTS: usize = 20;

pub async fn standby_promoted(stage: &mut Stage) {
    let standby = synchronous_standby(stage).await;
    let began = SystemTime::now();
    stage.servers.kill_postgres();
    stage.until_readiness(503, "database_unavailable").await;
    standby.promote().await;
    lead_to(stage, standby.port());
    stage.servers.replace_postgres(standby);
    stage.note_outage(began);
}

/// The old primary keeps its connections, takes heartbeats and placements, and answers no other commit.
pub async fn standby_promoted_beside_the_primary(stage: &mut Stage) {
    let standby = synchronous_standby(stage).await;
    let began = SystemTime::now();
    stage.clients.has_two_primaries.store(true, Ordering::Relaxed);
    standby.promote().await;
    lead_to(stage, standby.port());
    let old_primary = stage.servers.replace_postgres(standby);
    stage.recover().await;
    drop(old_primary);
    stage.clients.has_two_primaries.store(false, Ordering::Relaxed);
    stage.note_outage(began);
}

pub async fn address_leads_to_a_standby_and_back(stage: &mut Stage) {
    let standby = Standby::of(stage.database_url()).await;
    let primary = lead_to(stage, standby.port());
    stage.proxies(Server::Postgres).for_each(|proxy| proxy.cut());
    stage.until_readiness(503, "database_unavailable").await;
    stage.linger(3_000..5_000).await;
    lead_to(stage, primary);
    // While the standby runs, since its end would close any connection that had stayed with it.
    stage.recover().await;
}

async fn synchronous_standby(stage: &Stage) -> Standby {
    let standby = Standby::of(stage.database_url()).await;
    standby.make_synchronous(stage.database_url()).await;
    standby
}

/// Returns the port that the address led to before.
fn lead_to(stage: &Stage, port: u16) -> u16 {
    stage.proxies(Server::Postgres).fold(port, |_, proxy| proxy.lead_to(port))
}

pub async fn first_rabbitmq_node_lost(stage: &mut Stage) {
    lose_node(stage, 0).await;
}

pub async fn second_rabbitmq_node_lost(stage: &mut Stage) {
    lose_node(stage, 1).await;
}

pub async fn third_rabbitmq_node_lost(stage: &mut Stage) {
    lose_node(stage, 2).await;
}

/// Everything must work while the node is away, and starts that were queued before must come through.
async fn lose_node(stage: &mut Stage, node: usize) {
    let survivor = stage.servers.rabbitmq_nodes().node((node + 1) % NODES).url.clone();
    let (api, clients) = (stage.api(), stage.clients.clone());
    let producer = Producer::at(&survivor, &api).await;
    let mut queued = clients.queue_starts(&producer, &api.token, QUEUED_STARTS).await;
    stage.servers.rabbitmq_nodes().kill(node);
    stage.spread_over_rabbitmq_nodes();
    queued.extend(clients.queue_starts(&producer, &api.token, QUEUED_STARTS).await);
    stage.recover().await;
    clients.await_queued(&queued).await;

    stage.servers.rabbitmq_nodes().start_node(node).await;
    // So that the next node to be lost has connections too.
    stage.spread_over_rabbitmq_nodes();
    stage.proxies(Server::RabbitMq).for_each(|proxy| proxy.cut());
}
