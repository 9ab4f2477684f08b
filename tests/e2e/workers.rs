//! A worker's life: joining, running handlers, stopping.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use serde_json::{Value, json};
use weir_tests::{
    Cluster, Gate, Handler, Printed, Process, Signal, assert_each_ran_once, assert_fields, models, until,
};

#[tokio::test]
async fn a_thousand_joins_finish_on_three_workers_with_no_handler_run_twice() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(true).await);
    let flow = |from: &str, to: &str| {
        format!(r#"<sequenceFlow id="{from}-{to}" sourceRef="{from}" targetRef="{to}"/>"#)
    };
    let task = |id| models::service_task(id, "work", &[]);
    let mut elements = String::from(
        r#"<startEvent id="start"/><parallelGateway id="fork"/><parallelGateway id="join"/><endEvent id="end"/>"#,
    );
    elements.extend([flow("start", "fork"), flow("join", "after"), task("after"), flow("after", "end")]);
    elements
        .extend(["a", "b", "c"].into_iter().flat_map(|id| [flow("fork", id), task(id), flow(id, "join")]));
    cluster.deploy(&models::process("joins", &elements)).await;
    let mut workers = Vec::new();
    for name in ["one", "two", "three"] {
        workers.push(cluster.worker(name, &[&gate.flag()]).await);
    }

    cluster.start_batch("joins", vec![json!({}); 1000]).await;
    cluster.all_ended().await;

    assert_eq!(cluster.list("/instances?state=completed").await.len(), 1000);
    assert_each_ran_once(&[&gate], 4000);
    assert_eq!(gate.handler.calls().iter().filter(|job| job["elementId"] == "after").count(), 1000);
    for name in ["one", "two", "three"] {
        cluster.until_node(name, |node| node["completed"] != 0).await;
    }
}

#[tokio::test]
async fn a_failing_url_is_retried_then_raises_an_incident_that_can_be_retried() {
    let cluster = Cluster::start().await;
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = is_mended.clone();
    let handler = Handler::start(move |_| {
        std::future::ready(match mended.load(Ordering::Relaxed) {
            true => Ok(Json(json!({ "variables": { "receipt": "ü\u{0}" } }))),
            false => Err((StatusCode::BAD_GATEWAY, "out of paper")),
        })
    })
    .await;
    let flag = handler.flag("print.*").replace("://", "://user:hunter2@") + "?key=hunter2";
    let _worker = cluster.worker("printer", &["--handler=*=weir.noop", &flag]).await;
    let task = models::service_task("print", "print.receipt", &[("copies", "${1 + 1}")]);
    cluster.deploy(&models::chain("order", &[task])).await;

    let instance = cluster.start_instance("order", json!({ "total": 5 })).await;
    let stuck = cluster.until(&format!("/instances/{instance}"), |seen| seen["incidents"] != json!([])).await;
    let message = stuck["incidents"][0]["message"].as_str().unwrap();
    assert!(message.contains("502") && message.contains("out of paper"), "{message}");
    assert!(!message.contains("hunter2"), "{message}");

    is_mended.store(true, Ordering::Relaxed);
    cluster.retry(&stuck["incidents"][0]).await;
    assert_eq!(cluster.completed(&instance).await["variables"]["receipt"], "ü\u{0}");
    let calls = handler.calls();
    let expected = |(attempt, left)| {
        json!({ "id": calls[0]["id"], "type": "print.receipt", "attempt": attempt, "tenant": "default", "instanceId": instance,
                "attemptsLeft": left, "processKey": "order", "processVersion": 1,
                "elementId": "print", "businessKey": null, "variables": { "total": 5, "copies": 2 }, "arguments": [] })
    };
    assert_eq!(calls, [(1, 3), (2, 2), (3, 1), (4, 3)].map(expected));
}

#[tokio::test]
async fn a_job_that_nobody_serves_waits_visibly_until_somebody_does() {
    let cluster = Cluster::start().await;
    let _other = cluster.worker("other", &["--handler=mail=weir.noop"]).await;
    cluster.deploy_chain(1, "30").await;
    let instances = cluster.start_chains(3).await;

    let backlog = cluster.list("/backlog").await;
    assert_fields(&backlog[0], json!({ "type": "work", "jobs": 3, "served": false }));
    let metrics = weir_tests::scrape(&cluster.url, Some(&cluster.token)).await;
    for series in
        ["weir_backlog_jobs 3", "weir_type_backlog_jobs{type=\"work\"} 3", "weir_backlog_age_seconds "]
    {
        assert!(metrics.contains(series), "{series} in {metrics}");
    }

    let _sleeper = cluster.worker("sleeper", &["--handler=work=weir.sleep"]).await;
    let timing = cluster.completed(&instances[2]).await["timing"].take();
    assert!(timing["handlerMs"].as_f64() >= Some(30.0), "{timing}");
    assert!(timing["queueWaitMs"].as_f64() > Some(0.0), "{timing}");
    assert_eq!(cluster.figure("other", "completed").await, 0);
}

#[tokio::test]
async fn a_slow_job_is_not_run_again_and_one_cancelled_in_the_queue_is_not_run_at_all() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(false).await);
    cluster.put("/balancing", json!({ "strategy": "round-robin" })).await;
    let _worker = cluster.worker("only", &["--slots=1", &gate.flag()]).await;
    let instances = cluster.launch_chains(1, 3).await;
    cluster.until_node("only", |node| node["running"] == 1 && node["queued"] == 2).await;

    cluster.act(&instances[1], "finish").await;
    // Longer than a node may be silent.
    tokio::time::sleep(Duration::from_secs(8)).await;
    gate.set_open(true);
    cluster.all_ended().await;

    let ran: Vec<Value> = gate.handler.calls().iter().map(|job| job["instanceId"].clone()).collect();
    assert_eq!(ran, [json!(instances[0]), json!(instances[2])]);
}

#[tokio::test]
async fn a_worker_serves_its_own_metrics() {
    let cluster = Cluster::start().await;
    let mut command = cluster.server("worker");
    command.arg("--metrics-listen=127.0.0.1:0").stdout(Stdio::piped());
    let mut worker = Process::spawn("worker", &mut command, None).unwrap().disposable();
    let url = worker.wait_for_line(|line| line.strip_prefix("metrics on ").map(str::to_owned)).await.unwrap();
    cluster.deploy(&models::chain("one", &[models::service_task("task", "weir.noop", &[])])).await;
    cluster.start_instance("one", json!({})).await;

    let scrape = async || reqwest::get(&url).await.unwrap().text().await.unwrap();
    let metrics =
        until(scrape, |text| text.contains("weir_job_attempts_total{outcome=\"completed\"} 1")).await;
    assert!(metrics.contains("weir_job_queue_wait_seconds_count 1"), "{metrics}");
}

#[tokio::test]
async fn sigterm_gives_waiting_jobs_back_and_lets_running_ones_end() {
    let (cluster, slow, quick) = (Cluster::start().await, Gate::start(false).await, Gate::start(true).await);
    cluster.put("/balancing", json!({ "strategy": "round-robin" })).await;
    let mut leaving = cluster.worker("leaving", &["--slots=2", &slow.flag()]).await;
    cluster.launch_chains(1, 10).await;
    cluster.until_node("leaving", |node| node["running"] == 2 && node["queued"] == 8).await;
    let _staying = cluster.worker("staying", &[&quick.flag()]).await;

    leaving.signal(Signal::TERM);
    quick.called(8).await;
    assert!(leaving.status().is_none());
    slow.set_open(true);
    assert!(leaving.exited().await.success());

    cluster.all_ended().await;
    assert_each_ran_once(&[&slow, &quick], 10);
    let node = cluster.node("leaving").await;
    assert_eq!(json!([node["state"], node["completed"]]), json!(["stopped", 2]));
}

#[tokio::test]
async fn a_worker_that_cannot_start_says_why_and_keeps_its_passwords() {
    let cluster = Cluster::start().await;
    let _first = cluster.worker("first", &[]).await;
    // A port that is ours, and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed = socket.local_addr().unwrap();
    for (flag, expected) in [
        ("--name=first".into(), "already running".into()),
        ("--slots=0".into(), "slots".into()),
        ("--weight=NaN".into(), "weight".into()),
        ("--handler=mail=http://u:hunter2@host:x".into(), "invalid port".into()),
        (format!("--database-url=postgres://u:hunter2@{closed}/d"), format!("{closed}: Connection refused")),
        (format!("--amqp-url=amqp://u:hunter2@{closed}"), format!("RabbitMQ at {closed}")),
    ] {
        let said = cluster.server("worker").arg(&flag).fails();
        assert!(said.contains(&expected) && !said.contains("hunter2"), "{flag}: {said}");
    }
    assert_eq!(cluster.list("/nodes").await.len(), 1);
}
