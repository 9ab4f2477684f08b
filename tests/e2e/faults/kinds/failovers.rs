//! Servers whose address comes to lead to another server.

use std::sync::atomic::Ordering;
use std::time::SystemTime;

use weir_tests::{Producer, Standby};

use crate::faults::frame::Server;
use crate::faults::rabbitmq_nodes::NODES;
use crate::faults::testbed::Testbed;

const QUEUED_STARTS: usize = 20;

pub async fn standby_promoted(testbed: &mut Testbed) {
    let standby = synchronous_standby(testbed).await;
    let began = SystemTime::now();
    testbed.servers.kill_postgres();
    testbed.until_readiness(503, "database_unavailable").await;
    standby.promote().await;
    lead_to(testbed, standby.port());
    testbed.servers.replace_postgres(standby);
    testbed.note_outage(began);
}

/// The old primary keeps its connections, takes heartbeats and placements, and answers no other commit.
pub async fn standby_promoted_beside_the_primary(testbed: &mut Testbed) {
    let standby = synchronous_standby(testbed).await;
    let began = SystemTime::now();
    testbed.clients.has_two_primaries.store(true, Ordering::Relaxed);
    standby.promote().await;
    lead_to(testbed, standby.port());
    let old_primary = testbed.servers.replace_postgres(standby);
    testbed.recover().await;
    drop(old_primary);
    testbed.clients.has_two_primaries.store(false, Ordering::Relaxed);
    testbed.note_outage(began);
}

pub async fn address_leads_to_a_standby_and_back(testbed: &mut Testbed) {
    let standby = Standby::of(testbed.database_url()).await;
    let primary = lead_to(testbed, standby.port());
    testbed.proxies(Server::Postgres).for_each(|proxy| proxy.cut());
    testbed.until_readiness(503, "database_unavailable").await;
    testbed.linger(3_000..5_000).await;
    lead_to(testbed, primary);
    // While the standby runs, since its end would close any connection that had stayed with it.
    testbed.recover().await;
}

async fn synchronous_standby(testbed: &Testbed) -> Standby {
    let standby = Standby::of(testbed.database_url()).await;
    standby.make_synchronous(testbed.database_url()).await;
    standby
}

/// Returns the port that the address led to before.
fn lead_to(testbed: &Testbed, port: u16) -> u16 {
    testbed.proxies(Server::Postgres).fold(port, |_, proxy| proxy.lead_to(port))
}

pub async fn first_rabbitmq_node_lost(testbed: &mut Testbed) {
    lose_node(testbed, 0).await;
}

pub async fn second_rabbitmq_node_lost(testbed: &mut Testbed) {
    lose_node(testbed, 1).await;
}

pub async fn third_rabbitmq_node_lost(testbed: &mut Testbed) {
    lose_node(testbed, 2).await;
}

/// Everything must work while the node is away, and starts that were queued before must come through.
async fn lose_node(testbed: &mut Testbed, node: usize) {
    let survivor = testbed.servers.rabbitmq_nodes().node((node + 1) % NODES).url.clone();
    let (api, clients) = (testbed.api(), testbed.clients.clone());
    let producer = Producer::at(&survivor, &api).await;
    let mut queued = clients.queue_starts(&producer, &api.token, QUEUED_STARTS).await;
    testbed.servers.rabbitmq_nodes().kill(node);
    testbed.spread_over_rabbitmq_nodes();
    queued.extend(clients.queue_starts(&producer, &api.token, QUEUED_STARTS).await);
    testbed.recover().await;
    clients.await_queued(&queued).await;

    testbed.servers.rabbitmq_nodes().start_node(node).await;
    // So that the next node to be lost has connections too.
    testbed.spread_over_rabbitmq_nodes();
    testbed.proxies(Server::RabbitMq).for_each(|proxy| proxy.cut());
}
