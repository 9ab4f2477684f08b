//! Placement on real nodes. Where time matters, a node's progress is the clock.

use std::time::Duration;

use axum::http::StatusCode;
use serde_json::{Value, json};
use weir_tests::{Cluster, Gate, Handler, Reply, assert_each_ran_once, models, until};

const SLEEPER: [&str; 2] = ["--slots=4", "--handler=work=weir.sleep"];

#[tokio::test]
async fn push_back_moves_waiting_jobs_off_a_node_that_turned_slow() {
    let (cluster, sick, well) = (Cluster::start().await, Gate::start(true).await, Gate::start(true).await);
    let _sick = cluster.worker("sick", &["--slots=32", &sick.flag()]).await;
    let _well = cluster.worker("well", &["--slots=32", &well.flag()]).await;
    cluster.deploy_chain(1, "0").await;
    // Nodes that have shown themselves quick are given a queue.
    cluster.start_chains(200).await;
    cluster.all_ended().await;

    sick.set_open(false);
    cluster.start_chains(1000).await;
    until(async || cluster.list("/instances?state=active").await.len(), |active| *active == 32).await;

    cluster.until_node("sick", |node| node["running"] == 32 && node["queued"] == 0).await;
    assert!(cluster.figure("sick", "pushedBack").await > 0);
    sick.set_open(true);
    cluster.all_ended().await;
    assert_each_ran_once(&[&sick, &well], 1200);
}

#[tokio::test]
async fn a_saturated_cluster_moves_fewer_than_one_job_in_a_hundred() {
    let cluster = Cluster::start().await;
    let names = ["a", "b", "c"];
    let _workers = futures_util::future::join_all(names.map(|name| cluster.worker(name, &SLEEPER))).await;
    cluster.deploy_chain(5, "${ms}").await;

    cluster.start_batch("chain", (0..400).map(|index| json!({ "ms": 5 + index * 7 % 50 }))).await;
    cluster.all_ended().await;

    let sum = |nodes: &[Value], figure| nodes.iter().filter_map(|node| node[figure].as_u64()).sum::<u64>();
    let nodes = until(async || cluster.list("/nodes").await, |nodes| sum(nodes, "completed") == 2000).await;
    assert!(sum(&nodes, "pushedBack") < 20, "{nodes:#?}");
}

#[tokio::test]
async fn a_new_worker_takes_its_share_within_two_seconds() {
    let cluster = Cluster::start().await;
    // The handlers count the jobs, because the figures of `/nodes` may be a heartbeat old.
    let work = async |_| {
        tokio::time::sleep(Duration::from_millis(100)).await;
        StatusCode::NO_CONTENT
    };
    let (old, new) = (Handler::start(work).await, Handler::start(work).await);
    let _old = cluster.worker("old", &["--slots=4", &old.flag("work")]).await;
    cluster.deploy_chain(5, "0").await;
    cluster.start_chains(1000).await;
    // Both counts once the old node has begun this many jobs. Four slots take two seconds over 80.
    let counts_at = async |jobs: usize| {
        until(async || (new.calls().len(), old.calls().len()), |(_, old)| *old >= jobs).await
    };
    counts_at(20).await;

    let _new = cluster.worker("new", &["--slots=4", &new.flag("work")]).await;
    let (new_at_2s, old_at_2s) = counts_at(old.calls().len() + 80).await;
    let (new_later, old_later) = counts_at(old_at_2s + 80).await;
    let share = (new_later - new_at_2s) as f64 / (old_later - old_at_2s) as f64;
    assert!(new_at_2s >= 20, "{new_at_2s} jobs in two seconds");
    assert!(share > 0.75, "{share} of the old node's jobs after two seconds");
}

#[tokio::test]
async fn a_node_that_fails_every_job_is_shunned_until_it_recovers() {
    let cluster = Cluster::start().await;
    let (mend, mended) = tokio::sync::watch::channel(StatusCode::INTERNAL_SERVER_ERROR);
    let broken = Handler::start(move |_| std::future::ready(*mended.borrow())).await;
    let _broken = cluster.worker("broken", &["--slots=4", &broken.flag("work")]).await;
    let _sound = cluster.worker("sound", &SLEEPER).await;
    cluster.deploy_chain(1, "20").await;

    cluster.start_chains(300).await;
    cluster.all_ended().await;
    assert!(broken.calls().len() < 60, "{} of 300", broken.calls().len());

    mend.send_replace(StatusCode::OK);
    let offer_work = async || {
        cluster.start_chains(10).await;
        cluster.figure("broken", "completed").await
    };
    until(offer_work, |completed| *completed >= 50).await;
}

#[tokio::test]
async fn higher_priority_goes_first_and_then_the_older_instance() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(true).await);
    cluster.deploy_chain(1, "0").await;
    let items = [0, 5, -1, 0, 5].map(|priority| json!({ "key": "chain", "priority": priority }));
    let started = cluster.post("/instances/batch", json!({ "items": items })).await;

    let _worker = cluster.worker("only", &["--slots=1", &gate.flag()]).await;
    cluster.all_ended().await;

    let order: Vec<Value> = gate.handler.calls().iter().map(|job| job["instanceId"].clone()).collect();
    assert_eq!(order, [1, 4, 0, 3, 2].map(|index| started["items"][index]["id"].clone()));
}

#[tokio::test]
async fn the_strategy_changes_under_load_on_two_dispatchers() {
    let (cluster, gate) = (Cluster::start().await, Gate::start(true).await);
    let second = cluster.another_dispatcher().await;
    let flags = ["--slots=4", &gate.flag()];
    let _workers = tokio::join!(cluster.worker("a", &flags), cluster.worker("b", &flags));
    cluster.deploy_chain(5, "0").await;

    let classic =
        ["round-robin", "weighted-round-robin", "random", "least-connections", "fastest-response", "hash"];
    for (round, strategy) in (1..).zip(classic.into_iter().chain(["shared-queue", "adaptive"])) {
        second.api.start_chains(40).await;
        cluster.put("/balancing", json!({ "strategy": strategy })).await;
        assert_eq!(second.api.get("/balancing").await["strategy"], strategy);
        gate.called(round * 200 - 100).await;
    }
    cluster.all_ended().await;
    assert_each_ran_once(&[&gate], 8 * 200);
}

#[tokio::test]
async fn thresholds_reach_the_nodes_and_bad_settings_change_nothing() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("idle", &[]).await;
    cluster.until_node("idle", |node| node["loadClass"] == "light" && node["load"] != 0.0).await;
    let set =
        cluster.put("/balancing", json!({ "strategy": "adaptive", "lowLoad": 0, "heavyLoad": 1e-6 })).await;
    cluster.until_node("idle", |node| node["loadClass"] == "heavy").await;

    for bad in [
        json!({ "strategy": "best" }),
        json!({ "lowLoad": 2 }),
        json!({ "coefficient": -1 }),
        json!({ "ll": 0 }),
    ] {
        let change = cluster.request(reqwest::Method::PUT, "/balancing").json(&bad);
        assert_eq!(Reply::to(change).await.status, 422);
    }
    assert_eq!(cluster.get("/balancing").await, set);

    // A cluster that is all heavy still works.
    cluster.deploy(&models::chain("one", &[models::service_task("a", "weir.noop", &[])])).await;
    cluster.completed(&cluster.start_instance("one", json!({})).await).await;
}

#[tokio::test]
async fn two_dispatchers_do_not_overfill_a_node_and_either_is_enough() {
    let (mut cluster, gate) = (Cluster::start().await, Gate::start(false).await);
    let second = cluster.another_dispatcher().await;
    let _worker = cluster.worker("only", &["--slots=5", &gate.flag()]).await;
    cluster.deploy_chain(2, "0").await;

    for _ in 0..10 {
        tokio::join!(cluster.start_chains(3), second.api.start_chains(3));
    }
    gate.called(5).await;
    let jobs = cluster.list("/jobs").await;
    assert_eq!(jobs.iter().filter(|job| job["state"] == "placed").count(), 5);

    cluster.dispatcher.process.kill();
    gate.set_open(true);
    second.api.all_ended().await;
    assert_each_ran_once(&[&gate], 120);
}

#[tokio::test]
async fn a_drained_node_empties_and_takes_jobs_again_when_resumed() {
    let (cluster, held, free) = (Cluster::start().await, Gate::start(false).await, Gate::start(true).await);
    cluster.put("/balancing", json!({ "strategy": "round-robin" })).await;
    let _drained = cluster.worker("a", &["--slots=2", &held.flag()]).await;
    cluster.launch_chains(2, 10).await;
    held.called(2).await;
    let _other = cluster.worker("b", &[&free.flag()]).await;

    assert_eq!(cluster.post("/nodes/a/drain", json!({})).await["state"], "draining");
    free.called(16).await;
    held.set_open(true);
    cluster.all_ended().await;
    cluster.until_node("a", |node| node["state"] == "drained").await;
    assert_eq!(held.count(), 2);
    assert_each_ran_once(&[&held, &free], 20);

    assert_eq!(cluster.post("/nodes/a/resume", json!({})).await["state"], "active");
    cluster.post("/nodes/b/drain", json!({})).await;
    cluster.start_chains(1).await;
    held.called(4).await;
    assert_eq!(cluster.try_post("/nodes/c/drain", json!({})).await.status, 404);
}
