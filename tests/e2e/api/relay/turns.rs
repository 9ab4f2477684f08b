//! The order in which tenants are served.

use futures_util::future::join_all;

use super::*;

const FLOOD: usize = 6_000;

/// Starts `FLOOD` instances of a model, shared among more tenants than a relay serves at once.
async fn flood(cluster: &Cluster, model: &str) -> Vec<Api> {
    let mut tenants = Vec::new();
    for number in 0..4 {
        let tenant = cluster.member(&format!("flooding-{number}"), "owner", "admin").await;
        tenant.deploy(model).await;
        for _ in 0..3 {
            tenant.start_batch("flood", vec![json!({}); FLOOD / 12]).await;
        }
        tenants.push(tenant);
    }
    tenants
}

/// Most of the flood must have ended after the instance, though all of it was due before.
async fn assert_overtook_the_flood(cluster: &Cluster, instance: &str) {
    cluster.completed(instance).await;
    let ahead = format!(
        "SELECT count(*) FROM instances
         WHERE key = 'flood' AND ended_at < (SELECT ended_at FROM instances WHERE id = {instance})"
    );
    let ahead = count(cluster, &ahead).await;
    assert!(ahead < FLOOD as i64 * 5 / 6, "the quiet tenant waited for {ahead} instances");
    let left = async || count(cluster, "SELECT count(*) FROM instances WHERE ended_at IS NULL").await;
    until(left, |left| *left == 0).await;
    assert_eq!(count(cluster, "SELECT count(*) FROM incidents").await, 0);
}

#[tokio::test]
async fn a_timer_does_not_wait_for_those_of_other_tenants_among_several_dispatchers() {
    let cluster = Cluster::start().await;
    let _second = cluster.another_dispatcher().await;
    flood(&cluster, &model("flood", &[WAIT_A_DAY])).await;
    cluster.deploy(&model("quiet", &[WAIT_A_DAY])).await;
    let quiet = cluster.start_instance("quiet", json!({})).await;
    let due =
        format!("UPDATE timers SET due_at = now() - interval '1 hour' * (instance_id <> {quiet})::integer");
    cluster.execute(&due).await;
    assert_overtook_the_flood(&cluster, &quiet).await;
}

#[tokio::test]
async fn a_call_does_not_wait_for_the_signals_of_other_tenants_behind_a_long_transaction() {
    let cluster = Cluster::start().await;
    let _long = cluster.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()").await;
    let tenants = flood(&cluster, &model("flood", &[&catch("wait", &event("signal", "first"))])).await;
    cluster.deploy(&model("inner", &[])).await;
    cluster.deploy(&model("quiet", &[&call("call", "inner")])).await;

    let gate = stop_relays(&cluster).await;
    join_all(tenants.iter().map(|tenant| tenant.post("/signals", json!({ "name": "first" })))).await;
    let quiet = cluster.start_instance("quiet", json!({})).await;
    drop(gate);
    assert_overtook_the_flood(&cluster, &quiet).await;
}

#[tokio::test]
async fn instances_that_spin_share_the_work_of_one_commit() {
    let circle = r#"<startEvent id="start"/><task id="spin"/>
        <sequenceFlow id="in" sourceRef="start" targetRef="spin"/>
        <sequenceFlow id="again" sourceRef="spin" targetRef="spin"/>"#;
    let cluster = Cluster::with_model(&models::process("spinning", circle)).await;
    let gate = stop_relays(&cluster).await;
    let spinning = cluster.start_batch("spinning", vec![json!({}); 20]).await;
    let visits = count(&cluster, "SELECT count(*) FROM history").await;
    assert!(visits < 10_000, "one commit made {visits} visits");

    drop(gate);
    let last = format!("SELECT count(*) FROM history WHERE instance_id = {}", spinning[19]);
    let before = count(&cluster, &last).await;
    until(async || count(&cluster, &last).await, |now| *now > before).await;
}

#[tokio::test]
async fn timers_and_held_messages_do_not_wait_for_slow_searches() {
    let cluster = Cluster::with_model(&model("quiet", &[WAIT_A_DAY])).await;
    let quiet = cluster.start_instance("quiet", json!({})).await;
    cluster.post("/messages", json!({ "name": "early", "businessKey": "one" })).await;
    let searchers =
        [cluster.member("one", "owner", "admin").await, cluster.member("two", "owner", "admin").await];

    let _slow = cluster.execute("BEGIN; LOCK TABLE tasks").await;
    for searcher in searchers.iter().cycle().take(8) {
        tokio::spawn(searcher.request(Method::GET, "/tasks").send());
    }
    let blocked = "SELECT count(*) FROM pg_locks WHERE NOT granted
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    until(async || count(&cluster, blocked).await, |blocked| *blocked >= 8).await;
    cluster.execute("INSERT INTO unmatched (message_id) SELECT id FROM held_messages; UPDATE timers SET due_at = now()",
    )
    .await;
    cluster.completed(&quiet).await;
    until_empty(&cluster, "unmatched").await;
    assert!(count(&cluster, blocked).await >= 8, "the relay waited until a search had been given up");
}

#[tokio::test]
async fn a_start_does_not_wait_for_a_signal_that_a_model_throws_to_thousands() {
    let cluster = Cluster::start().await;
    let thrower = cluster.member("throwing", "owner", "admin").await;
    thrower.deploy(&model("listener", &[&catch("wait", &event("signal", "first"))])).await;
    let throw = throw("throw", &event("signal", "first"));
    thrower.deploy(&model("thrower", &[&throw])).await;
    for _ in 0..3 {
        thrower.start_batch("listener", vec![json!({}); 700]).await;
    }
    cluster.deploy(&model("quiet", &[])).await;

    let slow = cluster.execute("BEGIN; LOCK TABLE signals").await;
    let starting_meanwhile = async {
        let blocked = "SELECT count(*) FROM pg_stat_activity
                       WHERE datname = current_database() AND wait_event = 'relation' AND query LIKE '%INTO signals%'";
        until(async || count(&cluster, blocked).await, |blocked| *blocked > 0).await;
        cluster.completed(&cluster.start_instance("quiet", json!({})).await).await;
        drop(slow);
    };
    tokio::join!(thrower.start_instance("thrower", json!({})), starting_meanwhile);
    thrower.all_ended().await;
    assert_eq!(thrower.list("/instances?key=thrower").await.len(), 1);
}
