//! `weir serve`: a dispatcher and a node in one process.

use reqwest::Method;
use serde_json::json;
use weir_tests::{Cluster, Dispatcher, Gate, Printed, Producer, Reply, Signal, assert_each_ran_once, scrape};

use crate::api::assert_problem;

/// A cluster's database on which nothing runs but this one process.
async fn alone(flags: &[&str]) -> Cluster {
    let mut cluster = Cluster::start().await;
    cluster.dispatcher.process.kill();
    cluster.dispatcher = cluster.serve("only", flags).await;
    cluster
}

async fn assert_counted_to(serve: &Dispatcher, instances: &[String], count: u32) {
    for instance in instances {
        assert_eq!(serve.api.completed(instance).await["variables"]["count"], count);
    }
}

#[tokio::test]
async fn one_process_runs_jobs_and_shows_the_metrics_of_both_halves() {
    let gate = Gate::start(true).await;
    let cluster = alone(&["--slots=4", &gate.flag()]).await;
    cluster.deploy_chain(3, "0").await;
    assert_counted_to(&cluster.dispatcher, &cluster.start_chains(20).await, 3).await;
    assert_each_ran_once(&[&gate], 60);
    assert_eq!(cluster.until_node("only", |node| node["completed"] == 60).await["slots"], 4);
    assert_eq!(
        cluster.metric("weir_jobs_placed_total").await + cluster.metric("weir_jobs_kept_total").await,
        60
    );
    let metrics = scrape(&cluster.url, None).await;
    assert!(metrics.contains(r#"weir_job_attempts_total{outcome="completed"} 60"#), "{metrics}");
    assert!(!metrics.contains("rabbitmq"), "{metrics}");
}

#[tokio::test]
async fn the_start_queue_and_the_event_feed_say_that_they_need_rabbitmq() {
    let cluster = alone(&[]).await;
    let start_queue = cluster.request(Method::GET, "/start-queue");
    let events = cluster.request(Method::PUT, "/events").json(&json!({ "enabled": true }));
    for request in [start_queue, events] {
        assert_problem(&Reply::to(request).await, 409, "needs_rabbitmq", "--amqp-url");
    }
    cluster.command(&["events"]).succeeds();
    let off = json!({ "enabled": false, "exchange": null });
    assert_eq!(
        (cluster.get("/events").await, cluster.put("/events", json!({ "enabled": false })).await),
        (off.clone(), off)
    );
}

#[tokio::test]
async fn a_stop_waits_for_running_jobs_and_answers_meanwhile() {
    let gate = Gate::start(false).await;
    let mut cluster = alone(&[&gate.flag()]).await;
    cluster.deploy_chain(2, "0").await;
    let instances = cluster.start_chains(1).await;
    gate.called(1).await;
    cluster.dispatcher.process.signal(Signal::TERM);
    cluster.until_node("only", |node| node["state"] == "draining").await;
    gate.set_open(true);
    assert!(cluster.dispatcher.process.exited().await.success());

    assert_counted_to(&cluster.serve("only", &[&gate.flag()]).await, &instances, 2).await;
    assert_each_ran_once(&[&gate], 2);
}

#[tokio::test]
async fn a_second_process_needs_its_own_name_and_then_shares_the_work_and_takes_over() {
    let (stuck, open) = (Gate::start(false).await, Gate::start(true).await);
    let mut cluster = alone(&["--slots=2", &stuck.flag()]).await;
    let mut twin = cluster.command(&["serve", "--name=only", "--listen=127.0.0.1:0", "--admin-token=t"]);
    let refusal = twin.env("WEIR_DATABASE_URL", &cluster.launcher.servers.database_url).fails();
    assert!(refusal.contains("is already running") && refusal.contains("--name"), "{refusal}");

    cluster.deploy_chain(2, "0").await;
    let instances = cluster.start_chains(10).await;
    stuck.called(2).await;
    let second = cluster.serve("second", &[&open.flag()]).await;
    open.called(16).await;
    cluster.dispatcher.process.kill();
    assert_counted_to(&second, &instances, 2).await;
    assert_each_ran_once(&[&open], 20);
}

mod with_rabbitmq {
    use super::*;

    #[tokio::test]
    async fn a_database_moves_to_a_cluster_and_back_with_jobs_under_way() {
        let gates = [Gate::start(false).await, Gate::start(false).await, Gate::start(true).await];
        let mut cluster = alone(&[&gates[0].flag()]).await;
        cluster.deploy_chain(2, "0").await;
        let instances = cluster.start_chains(3).await;
        gates[0].called(3).await;

        cluster.restart_with(&[]).await;
        let worker = cluster.worker("only", &[&gates[1].flag()]).await;
        gates[1].called(3).await;
        drop(worker);
        cluster.dispatcher.process.kill();

        assert_counted_to(&cluster.serve("only", &[&gates[2].flag()]).await, &instances, 2).await;
        assert_each_ran_once(&[&gates[2]], 6);
    }

    #[tokio::test]
    async fn with_an_amqp_url_it_has_the_start_queue_and_the_event_feed() {
        let cluster =
            alone(&["--amqp-url", &weir_tests::servers::shared().amqp_url, "--handler=work=weir.noop"]).await;
        assert!(cluster.put("/events", json!({ "enabled": true })).await["exchange"].is_string());
        cluster.deploy_chain(1, "0").await;
        Producer::of(&cluster).await.post(&cluster.token, "1", r#"{"key": "chain"}"#).await;
        cluster.until("/instances?state=completed", |list| list["items"] != json!([])).await;
    }
}
