//! Trouble that the harness's load would hide.

use std::time::Duration;

use lapin::Channel;
use lapin::types::{AMQPValue, FieldTable};
use serde_json::{Value, json};
use weir_tests::{Api, Cluster, Gate, amqp_channel, assert_each_ran_once, models, session, until};

use super::servers::OwnServers;
use crate::api::events::{bind, consume, first};

#[tokio::test]
async fn a_job_outlasts_the_ack_timeout_and_an_idle_dispatcher_notices_an_alarm() {
    let servers = OwnServers::start().await;
    let impatient = "application:set_env(rabbit, consumer_timeout, 1000),
                     application:set_env(rabbit, channel_tick_interval, 250).";
    servers.evaluate(impatient).await;
    let (cluster, gate) = (Cluster::on(servers.urls()).await, Gate::start(false).await);
    let worker = cluster.worker("patient", &[&gate.flag()]).await;
    let instances = cluster.launch_chains(2, 1).await;
    gate.called(1).await;

    let log = || std::fs::read_to_string(servers.folder().join("logs/rabbitmq.log")).unwrap();
    let timed_out = until(async || log().contains("timed out"), |has| *has);
    if tokio::time::timeout(Duration::from_secs(60), timed_out).await.is_err() {
        // Only later versions may spare this kind of queue.
        servers.evaluate(r#"true = rabbit_misc:version() >= "4"."#).await;
    }
    // Long enough for the job to have moved, if it were going to.
    tokio::time::sleep(Duration::from_secs(8)).await;
    gate.set_open(true);
    assert_eq!(cluster.completed(&instances[0]).await["variables"]["count"], 2);
    assert_each_ran_once(&[&gate], 2);

    // RabbitMQ tells of an alarm only those who publish, and now there is nobody to publish to.
    drop(worker);
    cluster.until_node("patient", |node| node["state"] == "lost").await;
    servers.memory_alarm(true).await;
    until(async || cluster.readiness().await.status, |status| *status == 503).await;
    servers.memory_alarm(false).await;
    until(async || cluster.readiness().await.status, |status| *status == 200).await;
}

/// Turns the tenant's events on, and binds a queue to them.
async fn subscribe(channel: &Channel, tenant: &Api, arguments: FieldTable) -> String {
    tenant.deploy(&models::chain("empty", &[""; 0])).await;
    bind(channel, &tenant.put("/events", json!({ "enabled": true })).await, "#", arguments).await
}

/// The instance and sequence of the next events, sorted by instance only.
async fn hear(channel: &Channel, queue: &str, count: usize) -> Vec<(String, u64)> {
    let place = |event: &Value| {
        (event["instanceId"].as_str().unwrap().to_owned(), event["sequence"].as_u64().unwrap())
    };
    let mut heard = Vec::from_iter(first(count, consume(channel, queue).await).await.iter().map(place));
    heard.sort_by(|one, other| one.0.cmp(&other.0));
    heard
}

fn start_and_end(mut instances: Vec<String>) -> Vec<(String, u64)> {
    instances.sort();
    instances.into_iter().flat_map(|id| [(id.clone(), 1), (id, 2)]).collect()
}

#[tokio::test]
async fn a_subscriber_that_refuses_events_holds_up_only_its_tenant_and_misses_none() {
    let cluster = Cluster::start().await;
    let other = cluster.member("other", "boss", "admin").await;
    let (_connection, channel) = amqp_channel(&cluster.launcher.servers.amqp_url).await;
    let mut small = FieldTable::default();
    small.insert("x-max-length".into(), AMQPValue::LongInt(3));
    small.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
    let full = subscribe(&channel, &cluster, small).await;
    let roomy = subscribe(&channel, &other, FieldTable::default()).await;

    let held_up = cluster.start_batch("empty", vec![json!({}); 10]).await;
    let prompt = other.start_batch("empty", vec![json!({}); 10]).await;
    assert_eq!(hear(&channel, &roomy, 20).await, start_and_end(prompt));
    assert_eq!(hear(&channel, &full, 20).await, start_and_end(held_up));
}

#[tokio::test]
async fn an_effect_that_cannot_be_read_holds_up_no_timer_or_call() {
    let cluster = Cluster::start().await;
    cluster.execute(r"INSERT INTO outbox (instance_id, body) VALUES (0, '\xc1')").await;
    let pause = models::pause("pause", "PT0.1S");
    cluster.deploy(&models::chain("inner", &[pause])).await;
    cluster.deploy(&models::chain("outer", &[r#"<callActivity id="call" calledElement="inner"/>"#])).await;
    cluster.completed(&cluster.start_instance("outer", json!({})).await).await;
}

#[tokio::test]
async fn a_result_that_cannot_be_stored_fails_no_other_and_becomes_an_incident_once_that_can_be() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(false).await);
    let _worker = cluster.worker("only", &[&gate.flag()]).await;
    let mut others = cluster.launch_chains(1, 20).await;
    let cursed = others.remove(7);
    gate.called(20).await;
    let curse = format!("ALTER TABLE instance_states ADD CONSTRAINT curse CHECK (id <> {cursed}) NOT VALID");
    cluster.execute(&curse).await;

    gate.set_open(true);
    for instance in &others {
        cluster.completed(instance).await;
    }
    until(async || cluster.logs().matches("a commit failed").count(), |failures| *failures >= 2).await;
    cluster.execute("ALTER TABLE instance_states DROP CONSTRAINT curse").await;
    let seen = cluster.until(&format!("/instances/{cursed}"), |seen| seen["incidents"] != json!([])).await;
    assert!(seen["incidents"][0]["message"].as_str().unwrap().contains("can't be stored"), "{seen}");
    assert_each_ran_once(&[&gate], 20);
}

#[tokio::test]
async fn plans_made_while_the_queue_was_empty_do_not_read_all_of_it_later() {
    const WAITING: i64 = 10_000;
    let (mut cluster, gate) = (Cluster::start().await, Gate::start(true).await);
    let database = session(cluster.database_url()).await;
    let fill = format!(
        "INSERT INTO jobs (instance_id, id, rank, ready_at, attempt, job_type, element_id)
         SELECT -number, 1, 0, now(), 1, 'unserved', '' FROM generate_series(1, {WAITING}) number"
    );
    for statement in
        ["ALTER TABLE jobs SET (autovacuum_enabled = off)", &fill, "DELETE FROM jobs", "VACUUM jobs", &fill]
    {
        database.batch_execute(statement).await.unwrap();
    }
    // A kept job would skip the statements that place it and read its inputs.
    cluster.put("/balancing", json!({ "keepJobs": false })).await;
    let worker = cluster.worker("only", &[&gate.flag()]).await;
    cluster.completed(&cluster.launch_chains(10, 1).await[0]).await;

    // Sessions hand in their statistics at the latest when they end.
    drop(worker);
    cluster.dispatcher.process.kill();
    let counts = "SELECT idx_scan, idx_tup_read FROM pg_stat_user_indexes WHERE indexrelname = 'jobs_pkey'";
    let read = async || database.query_one(counts, &[]).await.map(|row| (row.get(0), row.get(1))).unwrap();
    let (_, entries): (i64, i64) = until(read, |(scans, _)| *scans >= 30).await;
    assert!(entries < WAITING, "{entries} index entries were read for ten jobs");
}
