//! Nodes that keep their instances' next jobs, and quick types that pass slow ones.

use serde_json::{Value, json};
use weir_tests::{Cluster, Gate, Handler, assert_each_ran_once, models};

async fn kept_after(cluster: &Cluster, node: &str, completed: u64) -> u64 {
    cluster.until_node(node, |node| node["completed"] == completed).await;
    cluster.figure(node, "kept").await
}

#[tokio::test]
async fn a_node_keeps_each_next_job_and_gives_it_the_latest_variables() {
    let cluster = Cluster::start().await;
    let add_one = async |job: Value| {
        axum::Json(json!({ "variables": { "count": job["variables"]["count"].as_u64().unwrap() + 1 } }))
    };
    let handler = Handler::start(add_one).await;
    let _worker = cluster.worker("only", &[&handler.flag("work")]).await;
    cluster.deploy_chain(5, "0").await;

    // A large variable is stored apart, so the commit doesn't have it in hand.
    for (round, text) in [(1, "small".to_owned()), (2, "x".repeat(200_000))] {
        let id = cluster.start_instance("chain", json!({ "count": 0, "text": text })).await;
        assert_eq!(cluster.completed(&id).await["variables"]["count"], 5);
        assert_eq!(kept_after(&cluster, "only", round * 5).await, round * 4);
        assert_eq!(handler.calls().last().unwrap()["variables"]["text"], text);
    }
}

#[tokio::test]
async fn the_baselines_and_a_setting_keep_nothing() {
    for settings in [json!({ "strategy": "least-connections" }), json!({ "keepJobs": false })] {
        let (cluster, gate) = (Cluster::start().await, Gate::start(true).await);
        cluster.put("/balancing", settings).await;
        let _worker = cluster.worker("only", &[&gate.flag()]).await;
        cluster.launch_chains(5, 3).await;
        assert_eq!(kept_after(&cluster, "only", 15).await, 0);
    }
}

#[tokio::test]
async fn a_type_that_the_node_does_not_serve_goes_to_another() {
    let cluster = Cluster::start().await;
    let _first = cluster.worker("first", &["--handler=pack=weir.noop"]).await;
    let _second = cluster.worker("second", &["--handler=ship=weir.noop"]).await;
    let tasks =
        [("a", "pack"), ("b", "pack"), ("c", "ship")].map(|(id, of)| models::service_task(id, of, &[]));
    cluster.deploy(&models::chain("order", &tasks)).await;

    cluster.completed(&cluster.start_instance("order", json!({})).await).await;
    assert_eq!((kept_after(&cluster, "first", 2).await, kept_after(&cluster, "second", 1).await), (1, 0));
}

#[tokio::test]
async fn a_long_instance_on_the_only_slot_yields_to_a_higher_priority() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("only", &["--slots=1", "--handler=work=weir.sleep"]).await;
    cluster.deploy_chain(1000, "50").await;
    cluster.deploy(&models::chain("urgent", &[models::service_task("a", "work", &[("ms", "0")])])).await;
    let long = cluster.start_instance("chain", json!({})).await;
    cluster.until_node("only", |node| node["kept"].as_u64() > Some(2)).await;

    let urgent = cluster.post("/instances", json!({ "key": "urgent", "priority": 1 })).await;
    cluster.completed(urgent["id"].as_str().unwrap()).await;
    assert_eq!(cluster.get(&format!("/instances/{long}")).await["state"], "active");
}

#[tokio::test]
async fn the_kept_job_of_a_killed_worker_goes_to_another() {
    let (cluster, second) = (Cluster::start().await, Gate::start(false).await);
    let flags = ["--handler=first=weir.noop", &second.flag()];
    let mut doomed = cluster.worker("only", &flags).await;
    let tasks = [("a", "first"), ("b", "work")].map(|(id, of)| models::service_task(id, of, &[]));
    cluster.deploy(&models::chain("two", &tasks)).await;
    let id = cluster.start_instance("two", json!({})).await;
    second.called(1).await;
    assert_eq!(kept_after(&cluster, "only", 1).await, 1);

    doomed.kill();
    second.set_open(true);
    let _successor = cluster.worker("only", &flags).await;
    cluster.completed(&id).await;
    assert_eq!(second.count(), 2);
}

#[tokio::test]
async fn a_quick_type_passes_the_backlog_of_a_slow_one() {
    let (cluster, quick) = (Cluster::start().await, Gate::start(true).await);
    let _worker = cluster.worker("only", &["--slots=4", "--handler=slow=weir.sleep", &quick.flag()]).await;
    cluster.deploy(&models::chain("slow", &[models::service_task("a", "slow", &[("ms", "2000")])])).await;
    cluster.deploy_chain(3, "0").await;
    cluster.start_batch("slow", vec![json!({}); 200]).await;

    cluster.completed(&cluster.start_instance("chain", json!({})).await).await;
    assert_each_ran_once(&[&quick], 3);
    assert!(cluster.figure("only", "completed").await < 100);
}
