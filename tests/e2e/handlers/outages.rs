//! Handlers that are down, or that ask to be left alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use serde_json::{Value, json};
use weir_tests::{Cluster, Gate, Handler, Printed, assert_each_ran_once, assert_fields, models, until};

use super::{assert_incident, run};

#[tokio::test]
async fn a_handler_that_is_down_is_paused_and_probed_and_costs_no_attempt() {
    let (cluster, is_up) = (Cluster::start().await, Arc::new(AtomicBool::new(false)));
    let seen = is_up.clone();
    let status = move || {
        if seen.load(Ordering::Relaxed) { StatusCode::NO_CONTENT } else { StatusCode::SERVICE_UNAVAILABLE }
    };
    let service = Handler::start(move |_| std::future::ready(status())).await;
    let _worker = cluster.worker("one", &["--slots=4", &service.flag("work")]).await;
    cluster.launch_chains(1, 200).await;

    let node = cluster.until_node("one", |node| node["paused"][0]["seconds"].as_f64() > Some(4.0)).await;
    assert_eq!((&node["paused"][0]["type"], &node["failed"]), (&json!("work"), &json!(0)));
    assert!(cluster.command(&["nodes"]).succeeds().contains("answered 503 Service Unavailable"));
    until(async || cluster.metric(r#"weir_node_paused_types{node="one"}"#).await, |types| *types == 1).await;
    assert_eq!(run(&cluster, "weir.noop", &[], json!({})).await["state"], "completed");

    is_up.store(true, Ordering::Relaxed);
    cluster.all_ended().await;
    cluster.until_node("one", |node| node["paused"] == json!([]) && node["completed"] == 201).await;
    let expected = json!({ "attempt": 1, "attemptsLeft": 3, "processKey": "chain", "processVersion": 1 });
    service.calls().iter().for_each(|job| assert_fields(job, expected.clone()));
    assert!(service.calls().len() < 300, "{} calls", service.calls().len());
    assert_eq!(cluster.logs().matches("a handler is paused").count(), 1);
}

fn closed_port() -> String {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    // Another test may take the port, but only on the usual loopback address.
    let host = if cfg!(target_os = "linux") { "127.0.0.2" } else { "127.0.0.1" };
    format!("--handler=work=http://{host}:{}/", address.port())
}

#[tokio::test]
async fn the_jobs_of_a_node_whose_handler_is_down_go_to_another() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(true).await);
    let _broken = cluster.worker("broken", &[&closed_port()]).await;
    cluster.launch_chains(2, 50).await;
    cluster.until_node("broken", |node| node["paused"] != json!([])).await;
    let _healthy = cluster.worker("healthy", &[&gate.flag()]).await;
    cluster.all_ended().await;
    assert_each_ran_once(&[&gate], 100);
    assert!(gate.handler.calls().iter().all(|job| job["attempt"] == 1));
}

#[tokio::test]
async fn an_outage_that_lasts_too_long_ends_in_incidents() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("one", &["--handler-outage=1", &closed_port()]).await;
    assert_incident(&run(&cluster, "work", &[], json!({})).await, "Connection refused");
}

#[tokio::test]
async fn jobs_that_are_always_refused_hold_up_no_others_of_their_type() {
    let cluster =
        Cluster::with_model(&models::chain("p", &[models::service_task("task", "work", &[])])).await;
    let status = |job: Value| match job["variables"]["refused"] == true {
        true => StatusCode::TOO_MANY_REQUESTS,
        false => StatusCode::OK,
    };
    let service = Handler::start(move |job| std::future::ready(status(job))).await;
    let _worker = cluster.worker("one", &["--slots=4", &service.flag("work")]).await;
    for _ in 0..6 {
        cluster.start_instance("p", json!({ "refused": true })).await;
    }
    cluster.start_batch("p", vec![json!({}); 20]).await;
    until(async || cluster.list("/instances?state=completed").await.len(), |count| *count == 20).await;
}
