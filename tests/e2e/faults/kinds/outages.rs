//! Servers that crash, hang or are out of one worker's reach.

use std::time::{Instant, SystemTime};

use rand::RngExt;
use weir_tests::PATIENCE;

use crate::faults::frame::Server;
use crate::faults::models::Model;
use crate::faults::proxy::Flow;
use crate::faults::testbed::{NAMES, Testbed, WORKERS};

/// Far above what backoff comes to, and far below what a loop without it does.
const MOST_ATTEMPTS_A_SECOND: f64 = 20.0;

pub async fn rabbitmq_restarted(testbed: &mut Testbed) {
    testbed.servers.kill_rabbitmq();
    do_without_rabbitmq(testbed).await;
    maybe_kill_another(testbed);
    testbed.servers.restart_rabbitmq().await;
}

pub async fn rabbitmq_restarted_empty(testbed: &mut Testbed) {
    testbed.servers.forget_rabbitmq();
    rabbitmq_restarted(testbed).await;
}

pub async fn rabbitmq_hangs(testbed: &mut Testbed) {
    testbed.proxies(Server::RabbitMq).for_each(|proxy| proxy.set(Flow::Hanging));
    do_without_rabbitmq(testbed).await;
    testbed.proxies(Server::RabbitMq).for_each(|proxy| proxy.set(Flow::Open));
}

pub async fn rabbitmq_memory_alarm(testbed: &mut Testbed) {
    testbed.servers.memory_alarm(true).await;
    do_without_rabbitmq(testbed).await;
    testbed.servers.memory_alarm(false).await;
}

async fn do_without_rabbitmq(testbed: &Testbed) {
    testbed.until_readiness(503, "broker_unavailable").await;
    let started = tokio::time::timeout(PATIENCE, testbed.clients.start(Model::Bulk, 1)).await;
    assert!(matches!(started, Ok(Some(_))), "starts are accepted without RabbitMQ");
}

pub async fn postgres_crashed(testbed: &mut Testbed) {
    let began = SystemTime::now();
    testbed.servers.kill_postgres();
    testbed.until_readiness(503, "database_unavailable").await;
    maybe_kill_another(testbed);
    testbed.servers.restart_postgres().await;
    testbed.note_outage(began);
}

pub async fn postgres_hangs(testbed: &mut Testbed) {
    testbed.proxies(Server::Postgres).for_each(|proxy| proxy.set(Flow::Hanging));
    testbed.until_readiness(503, "database_unavailable").await;
    testbed.proxies(Server::Postgres).for_each(|proxy| proxy.set(Flow::Open));
}

pub async fn postgres_connections_cut(testbed: &mut Testbed) {
    testbed.proxies(Server::Postgres).for_each(|proxy| proxy.cut());
}

pub async fn worker_cut_off_from_postgres(testbed: &mut Testbed) {
    cut_off(testbed, Server::Postgres, async |testbed, victim| {
        testbed.until_vacated(testbed.node_id(victim).await).await
    })
    .await;
}

pub async fn worker_cut_off_from_rabbitmq(testbed: &mut Testbed) {
    cut_off(testbed, Server::RabbitMq, async |testbed, _| testbed.linger(3_000..4_000).await).await;
}

async fn cut_off(testbed: &mut Testbed, server: Server, meanwhile: impl AsyncFnOnce(&mut Testbed, usize)) {
    let victim = testbed.pick(WORKERS);
    let flow = if testbed.random.random() { Flow::Refusing } else { Flow::Hanging };
    let (began, before) = (Instant::now(), testbed.proxy(victim, server).attempts());
    if server == Server::Postgres {
        testbed.strike(victim);
    }
    testbed.proxy(victim, server).set(flow);
    meanwhile(testbed, victim).await;
    let attempts = testbed.proxy(victim, server).attempts() - before;
    let seconds = began.elapsed().as_secs_f64();
    let rate = attempts as f64 / seconds;
    assert!(rate <= MOST_ATTEMPTS_A_SECOND, "{attempts} attempts to connect in {seconds} s");
    testbed.proxy(victim, server).set(Flow::Open);
}

/// Faults seldom come alone.
fn maybe_kill_another(testbed: &mut Testbed) {
    let victim = testbed.pick(0..NAMES.len());
    if testbed.random.random() {
        testbed.kill(victim);
    }
}
