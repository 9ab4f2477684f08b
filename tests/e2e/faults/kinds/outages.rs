//! Servers that crash, hang or are out of one worker's reach.

use std::time::{Instant, SystemTime};

use rand::RngExt;
use weir_tests::PATIENCE;

use crate::faults::frame::Server;
use crate::faults::models::Model;
use crate::faults::proxy::Flow;
use crate::faults::stage::{NAMES, Stage, WORKERS};

/// Far above what backoff comes to, and far below what a loop without it does.
const MOST_ATTEMPTS_A_SECOND: f64 = 20.0;

pub async fn rabbitmq_restarted(stage: &mut Stage) {
    stage.servers.kill_rabbitmq();
    do_without_rabbitmq(stage).await;
    maybe_kill_another(stage);
    stage.servers.restart_rabbitmq().await;
}

pub async fn rabbitmq_restarted_empty(stage: &mut Stage) {
    stage.servers.forget_rabbitmq();
    rabbitmq_restarted(stage).await;
}

pub async fn rabbitmq_hangs(stage: &mut Stage) {
    stage.proxies(Server::RabbitMq).for_each(|proxy| proxy.set(Flow::Hanging));
    do_without_rabbitmq(stage).await;
    stage.proxies(Server::RabbitMq).for_each(|proxy| proxy.set(Flow::Open));
}

pub async fn rabbitmq_memory_alarm(stage: &mut Stage) {
    stage.servers.memory_alarm(true).await;
    do_without_rabbitmq(stage).await;
    stage.servers.memory_alarm(false).await;
}

async fn do_without_rabbitmq(stage: &Stage) {
    stage.until_readiness(503, "broker_unavailable").await;
    let started = tokio::time::timeout(PATIENCE, stage.clients.start(Model::Bulk, 1)).await;
    assert!(matches!(started, Ok(Some(_))), "starts are accepted without RabbitMQ");
}

pub async fn postgres_crashed(stage: &mut Stage) {
    let began = SystemTime::now();
    stage.servers.kill_postgres();
    stage.until_readiness(503, "database_unavailable").await;
    maybe_kill_another(stage);
    stage.servers.restart_postgres().await;
    stage.note_outage(began);
}

pub async fn postgres_hangs(stage: &mut Stage) {
    stage.proxies(Server::Postgres).for_each(|proxy| proxy.set(Flow::Hanging));
    stage.until_readiness(503, "database_unavailable").await;
    stage.proxies(Server::Postgres).for_each(|proxy| proxy.set(Flow::Open));
}

pub async fn postgres_connections_cut(stage: &mut Stage) {
    stage.proxies(Server::Postgres).for_each(|proxy| proxy.cut());
}

pub async fn worker_cut_off_from_postgres(stage: &mut Stage) {
    cut_off(stage, Server::Postgres, async |stage, victim| {
        stage.until_vacated(stage.node_id(victim).await).await
    })
    .await;
}

pub async fn worker_cut_off_from_rabbitmq(stage: &mut Stage) {
    cut_off(stage, Server::RabbitMq, async |stage, _| stage.linger(3_000..4_000).await).await;
}

async fn cut_off(stage: &mut Stage, server: Server, meanwhile: impl AsyncFnOnce(&mut Stage, usize)) {
    let victim = stage.pick(WORKERS);
    let flow = if stage.random.random() { Flow::Refusing } else { Flow::Hanging };
    let (began, before) = (Instant::now(), stage.proxy(victim, server).attempts());
    if server == Server::Postgres {
        stage.strike(victim);
    }
    stage.proxy(victim, server).set(flow);
    meanwhile(stage, victim).await;
    let attempts = stage.proxy(victim, server).attempts() - before;
    let seconds = began.elapsed().as_secs_f64();
    assert!(
        attempts as f64 <= MOST_ATTEMPTS_A_SECOND * seconds,
        "{attempts} attempts to connect in {seconds} s"
    );
    stage.proxy(victim, server).set(Flow::Open);
}

/// Faults seldom come alone.
fn maybe_kill_another(stage: &mut Stage) {
    let victim = stage.pick(0..NAMES.len());
    if stage.random.random() {
        stage.kill(victim);
    }
}
