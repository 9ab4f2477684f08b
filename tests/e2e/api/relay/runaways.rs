//! Processes that start themselves without end.

use super::*;

const ACTIVE: &str = "SELECT count(*) FROM instances WHERE ended_at IS NULL";

async fn calling_itself_twice() -> Cluster {
    let calls = [call("left", "twice"), call("right", "twice")];
    Cluster::with_model(&forking("twice", r#"<startEvent id="start"/>"#, &calls)).await
}

/// Rows that count as running instances of the root's process in its tree, so that the limit is near.
async fn fill_tree(cluster: &Cluster, root: &str, instances: usize) {
    let fill = format!(
        "INSERT INTO instances (id, started_at, definition_id, priority, state, tenant, key, root_id, ancestors)
         SELECT -number, started_at, definition_id, 0, 'active', 'filling', key, id, ARRAY[definition_id]
         FROM instances, generate_series(1, {instances}) number WHERE id = {root}"
    );
    cluster.execute(&fill).await;
}

async fn assert_stops(cluster: &Cluster) {
    let before = count(cluster, "SELECT count(*) FROM instances").await;
    let look = async || {
        let all = count(cluster, "SELECT count(*) FROM instances").await;
        assert!(all < before + 5_000, "it has grown from {before} to {all} instances");
        count(cluster, ACTIVE).await + count(cluster, "SELECT count(*) FROM outbox").await
    };
    until(look, |left| *left == 0).await;
}

#[tokio::test]
async fn cancellation_overtakes_the_calls_of_a_runaway() {
    let cluster = calling_itself_twice().await;
    let root = cluster.start_instance("twice", json!({})).await;
    until(async || count(&cluster, ACTIVE).await, |active| *active > 1_000).await;
    cluster.act(&root, "finish").await;
    assert_stops(&cluster).await;
}

#[tokio::test]
async fn so_does_a_boundary_event() {
    let cluster = calling_itself_twice().await;
    let stop = format!(
        r#"<boundaryEvent id="stop" attachedToRef="call">{}</boundaryEvent></process>"#,
        event("message", "first")
    );
    cluster.deploy(&model("outer", &[&call("call", "twice")]).replace("</process>", &stop)).await;
    cluster.start_instance("outer", json!({})).await;
    until(async || count(&cluster, ACTIVE).await, |active| *active > 1_000).await;
    cluster.post("/messages", json!({ "name": "first" })).await;
    assert_stops(&cluster).await;
}

#[tokio::test]
async fn a_recursion_past_its_limit_gets_incidents_and_other_trees_go_on() {
    let cluster = calling_itself_twice().await;
    cluster.deploy(&model("inner", &[])).await;
    cluster.deploy(&model("middle", &[&call("call", "inner")])).await;
    cluster.deploy(&model("outer", &[&call("call", "middle")])).await;
    let gate = stop_relays(&cluster).await;
    let root = cluster.start_instance("twice", json!({})).await;
    fill_tree(&cluster, &root, 99_900).await;
    drop(gate);

    let incidents = cluster.until("/incidents?limit=1", |page| page["items"] != json!([])).await;
    assert!(incidents["items"][0]["message"].as_str().unwrap().contains("more than 100000"), "{incidents}");
    until_empty(&cluster, "outbox").await;
    assert!(count(&cluster, ACTIVE).await < 102_000);
    cluster.completed(&cluster.start_instance("outer", json!({})).await).await;
}

#[tokio::test]
async fn a_signal_that_starts_its_own_process_twice_gets_one_incident_whose_end_stops_it() {
    let signal = event("signal", "first");
    let throws = ["left", "right"].map(|id| throw(id, &signal));
    let start = format!(r#"<startEvent id="start">{signal}</startEvent>"#);
    let cluster = Cluster::with_model(&forking("echo", &start, &throws)).await;
    let gate = stop_relays(&cluster).await;
    let root = cluster.start_instance("echo", json!({})).await;
    fill_tree(&cluster, &root, 99_900).await;
    drop(gate);

    let incidents = cluster.until_listed("/incidents").await;
    assert!(incidents[0]["message"].as_str().unwrap().contains("more than 100000"), "{incidents:?}");
    assert_eq!(incidents[0]["businessKey"], format!("tree of {root}"));
    cluster.execute("DELETE FROM instances WHERE id < 0").await;
    cluster.act(incidents[0]["instanceId"].as_str().unwrap(), "finish").await;
    assert_stops(&cluster).await;
}
