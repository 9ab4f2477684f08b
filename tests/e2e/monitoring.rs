//! Metrics, service discovery and logs. `.ci/compose` has a real Prometheus read them.

use axum::http::StatusCode;
use serde_json::{Value, json};
use weir_tests::{
    Cluster, Handler, Process, Reply, Signal, id, models, scrape, scrape_targets, servers, until,
};

const TOKEN: &str = "for-prometheus";
const LISTEN: &str = "--metrics-listen=127.0.0.1:0";

/// Later processes know the metrics token, and log as JSON.
async fn monitored() -> Cluster {
    let mut cluster = Cluster::start().await;
    cluster.launcher.variables =
        vec![("WEIR_METRICS_TOKEN".into(), TOKEN.into()), ("WEIR_LOG_FORMAT".into(), "json".into())];
    cluster
}

pub async fn first_target(cluster: &Cluster) -> String {
    let targets = scrape_targets(&cluster.url, &cluster.token).await.body;
    format!("http://{}", targets[0]["targets"][0].as_str().unwrap())
}

/// Starts the worker `a`, and tells where its metrics are.
async fn scraped_worker(cluster: &Cluster, handler: &str) -> (Process, String) {
    if servers::is_serve_mode() {
        let serve = cluster.serve("a", &[handler]).await;
        return (serve.process, serve.api.url);
    }
    (cluster.worker("a", &[LISTEN, handler]).await, first_target(cluster).await)
}

fn has(metrics: &str, samples: &[&str]) -> bool {
    samples.iter().all(|sample| metrics.lines().any(|line| line == *sample))
}

#[tokio::test]
async fn only_a_token_for_the_whole_cluster_sees_what_tenants_have_named() {
    let cluster = monitored().await;
    let dispatcher = cluster.another_dispatcher().await;
    let (_process, worker) = &scraped_worker(&cluster, "--handler=secret-served=weir.noop").await;
    let tasks = ["secret-served", r"secret\&quot;}"]
        .map(|name| models::service_task(&format!("t{}", name.len()), name, &[]));
    for key in ["secret-one", "secret-two"] {
        cluster.deploy(&models::chain(key, &tasks)).await;
        dispatcher.api.start_instance(key, json!({})).await;
    }
    let url = &dispatcher.api.url;

    let named = [
        r#"weir_type_backlog_jobs{type="secret\\\"}"} 2"#,
        r#"weir_instances_started_total{tenant="default",process="secret-two"} 1"#,
        r#"weir_open_instances{tenant="default",process="secret-one"} 1"#,
    ];
    for token in [TOKEN, &cluster.token] {
        until(async || scrape(url, Some(token)).await, |metrics| has(metrics, &named)).await;
    }
    let served = [r#"weir_job_handler_seconds_count{type="secret-served"} 2"#];
    assert!(has(&scrape(worker, Some(TOKEN)).await, &served));

    let tenant = cluster.post("/tokens", json!({ "tenant": "other", "user": "root", "role": "admin" })).await;
    for token in [None, Some("wrong"), tenant["token"].as_str()] {
        let metrics = scrape(url, token).await + &scrape(worker, token).await;
        let sums =
            ["weir_instances_started_total 2", "weir_open_instances 2", "weir_job_handler_seconds_count 2"];
        assert!(has(&metrics, &sums), "{metrics}");
        assert!(!metrics.contains("secret") && !metrics.contains("default"), "{metrics}");
    }
    assert_eq!(scrape_targets(url, tenant["token"].as_str().unwrap()).await.status, 403);
    assert_eq!(scrape_targets(url, "wrong").await.status, 401);
    let nodes = reqwest::Client::new().get(format!("{url}/v1/nodes")).bearer_auth(TOKEN);
    assert_eq!(Reply::to(nodes).await.status, 401);
}

#[tokio::test]
async fn discovery_lists_the_running_workers_that_serve_metrics() {
    let cluster = monitored().await;
    let url = cluster.another_dispatcher().await;
    let listed = async || scrape_targets(&url.api.url, TOKEN).await.body;
    assert_eq!(listed().await, json!([]));

    let _silent = cluster.worker("silent", &[]).await;
    let named = cluster.worker("named", &[LISTEN, "--metrics-advertise=named.example.com:9464"]).await;
    let targets = json!([{ "targets": ["named.example.com:9464"], "labels": { "node": "named" } }]);
    assert_eq!(listed().await, targets);
    named.signal(Signal::TERM);
    until(listed, |targets| *targets == json!([])).await;

    let _anywhere = cluster.worker("anywhere", &["--metrics-listen=0.0.0.0:0"]).await;
    let target = first_target(&cluster).await;
    assert!(!target.contains("0.0.0.0"), "{target}");
    assert!(scrape(&target, None).await.contains("weir_build_info"), "{target}");
    assert!(cluster.command(&["health", "--url", &target]).output().unwrap().status.success());
}

#[tokio::test]
async fn failures_are_counted_once_and_logged_with_the_ids_that_the_api_shows() {
    let cluster = monitored().await;
    let handler = Handler::start(async |_| (StatusCode::INTERNAL_SERVER_ERROR, "out of \"paper\"")).await;
    let (_process, worker) = scraped_worker(&cluster, &handler.flag("print")).await;
    cluster.deploy(&models::chain("p", &[models::service_task("task", "print", &[])])).await;
    let instance = cluster.start_instance("p", json!({})).await;
    let incident = cluster.until_listed("/incidents").await.remove(0);

    let counts = [
        r#"weir_job_failures_total{type="print"} 3"#,
        r#"weir_incidents_raised_total{tenant="default",process="p"} 1"#,
        r#"weir_job_attempts_total{outcome="failed"} 3"#,
    ];
    until(async || scrape(&worker, Some(TOKEN)).await, |metrics| has(metrics, &counts)).await;
    until(async || scrape(&cluster.url, None).await, |metrics| has(metrics, &["weir_open_incidents 1"]))
        .await;
    // A retry is counted by the process that fires the timer at the end of its pause.
    let metrics = scrape(&cluster.url, None).await + &scrape(&worker, None).await;
    let retries = metrics.lines().filter_map(|line| line.strip_prefix("weir_job_retries_total "));
    assert_eq!(retries.map(|count| count.parse::<u32>().unwrap()).sum::<u32>(), 2);
    cluster.act(&instance, "finish").await;
    let ended = [r#"weir_instances_ended_total{state="cancelled"} 1"#, "weir_open_incidents 0"];
    until(async || scrape(&cluster.url, None).await, |metrics| has(metrics, &ended)).await;

    let log = std::fs::read_to_string(cluster.launcher.logs.as_ref().unwrap().join("a.log")).unwrap();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).expect("each line is JSON"));
    let lines: Vec<_> = lines.filter(|line| line["instance"] == instance).collect();
    let ids: Vec<_> =
        lines.iter().map(|line| json!([line["job"], line["attempt"], line["incident"]])).collect();
    let job = &handler.calls()[0]["id"];
    let expected = json!([[job, 1, null], [job, 2, null], [job, 3, null], [null, null, incident["id"]]]);
    assert_eq!(json!(ids), expected);
    assert_eq!(lines[3]["cause"], incident["message"]);
}

#[tokio::test]
async fn there_is_an_end_to_the_series_that_users_can_cause() {
    let cluster = monitored().await;
    let (_process, worker) = scraped_worker(&cluster, "--handler=*=weir.noop").await;
    for name in (0..110).map(|number| format!("p{number}")) {
        cluster.deploy(&models::chain(&name, &[models::service_task("task", &name, &[])])).await;
        cluster.start_instance(&name, json!({})).await;
        Reply::to(cluster.request(name.to_uppercase().parse().unwrap(), &format!("/{name}"))).await;
    }
    cluster.all_ended().await;

    let own = scrape(&cluster.url, Some(&cluster.token)).await;
    let others = [
        r#"weir_instances_started_total{tenant="(other)",process="(other)"} 10"#,
        r#"weir_http_requests_total{method="(other)",route="(other)",status="404"} 110"#,
        r#"weir_http_requests_total{method="POST",route="/v1/instances",status="201"} 110"#,
    ];
    assert!(has(&own, &others), "{own}");
    assert_eq!(own.matches("\nweir_open_instances{").count(), 101);
    let other = [r#"weir_job_handler_seconds_count{type="(other)"} 10"#];
    assert!(has(&scrape(&worker, Some(TOKEN)).await, &other));
}

#[tokio::test]
async fn an_external_workers_failure_is_counted_and_logged_unless_it_is_refused() {
    let cluster = Cluster::start().await;
    cluster.launch_chains(1, 1).await;
    let post = async |path: &str, body| {
        cluster.try_post(&format!("/../engine-rest/external-task/{path}"), body).await
    };
    let topics = json!([{ "topicName": "work", "lockDuration": 600_000 }]);
    let job =
        id(&post("fetchAndLock", json!({ "workerId": "w", "maxTasks": 1, "topics": topics })).await.body[0]);
    for (worker, is_taken) in [("stranger", false), ("w", true)] {
        let failure = json!({ "workerId": worker, "errorMessage": "no\u{1b}[2J\nway", "retries": 1 });
        assert_eq!(post(&format!("{job}/failure"), failure).await.status == 204, is_taken);
    }

    let counts = [r#"weir_external_attempts_total{outcome="failed"} 1"#, "weir_job_retries_total 1"];
    until(async || scrape(&cluster.url, None).await, |metrics| has(metrics, &counts)).await;
    let line = format!(r#"job={job} worker="w" cause="no\u{{1b}}[2J\nway""#);
    assert!(cluster.logs().contains(&line), "{line}");
}
