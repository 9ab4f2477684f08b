use super::*;

fn kept_for(days: u32, model: String) -> String {
    model.replace("<process ", &format!(r#"<process camunda:historyTimeToLive="{days}" "#))
}

fn passing(key: &str) -> String {
    models::chain(key, &[r#"<task id="pass"/>"#])
}

async fn age(cluster: &Cluster, days: u32) {
    let earlier = format!("UPDATE instances SET ended_at = ended_at - interval '{days} days'");
    cluster.execute(&earlier).await;
}

/// Waits until the instances that are left have these keys, and a whole further pass has left them too.
async fn assert_left(cluster: &Cluster, keys: &[&str]) {
    let left = async || select(cluster.database_url(), "SELECT key FROM instances ORDER BY 1").await;
    cluster.deploy(&kept_for(0, passing("canary"))).await;
    for _ in 0..2 {
        cluster.start_instance("canary", json!({})).await;
        until(left, |left| left == keys).await;
    }
}

#[tokio::test]
async fn instances_go_by_their_models_time_or_else_the_clusters_and_only_when_asked() {
    let mut cluster = Cluster::start().await;
    for (key, days) in
        [("a-week", Some(7)), ("ages", Some(2_000_000_000)), ("at-once", Some(0)), ("unsaid", None)]
    {
        cluster.deploy(&days.map_or_else(|| passing(key), |days| kept_for(days, passing(key)))).await;
        cluster.start_instance(key, json!({})).await;
    }
    cluster.deploy(&kept_for(0, models::chain("running", &[APPROVE]))).await;
    cluster.start_instance("running", json!({})).await;
    age(&cluster, 6).await;

    cluster.restart_with(&[("WEIR_RETENTION_DAYS", "30")]).await;
    let old = cluster.start_instance("ages", json!({})).await;
    let long_ago = format!("UPDATE instances SET ended_at = now() - interval '31 days' WHERE id = {old}");
    cluster.execute(&long_ago).await;
    let read = async || cluster.try_get(&format!("/instances/{old}")).await;
    assert_problem(&until(read, |reply| reply.status != 200).await, 404, "unknown_instance", &old);
    assert_eq!(cluster.list("/instances").await.len(), 5);

    cluster.restart_with(&[("WEIR_RETENTION_DAYS", ""), ("WEIR_RETENTION_BY_MODEL", "true")]).await;
    assert_left(&cluster, &["a-week", "ages", "running", "unsaid"]).await;
    age(&cluster, 100).await;
    assert_left(&cluster, &["ages", "running", "unsaid"]).await;
    cluster.restart_with(&[("WEIR_RETENTION_DAYS", "30")]).await;
    assert_left(&cluster, &["ages", "running"]).await;
}

#[tokio::test]
async fn nothing_is_left_of_a_family_but_only_once_all_of_it_has_ended() {
    let cluster = Cluster::start_with(&[("WEIR_RETENTION_BY_MODEL", "true")]).await;
    let database = cluster.database_url();
    let call = |key| format!(r#"<callActivity id="call" calledElement="{key}"/>"#);
    cluster.put("/events", json!({ "enabled": !servers::is_serve_mode() })).await;
    for model in [
        passing("leaf"),
        models::chain("middle", &[call("leaf")]),
        models::chain("top", &[&call("middle"), APPROVE]),
    ] {
        cluster.deploy(&kept_for(0, model)).await;
    }
    let start = json!({ "key": "top", "businessKey": "A-1", "variables": { "large": "x".repeat(5_000) } });
    let top = id(&cluster.post("/instances", start).await);
    cluster.until(&format!("/instances/{top}"), |it| it["active"] == json!(["approve"])).await;
    assert_left(&cluster, &["leaf", "middle", "top"]).await;

    // As when a caller has been cancelled, and word of it has yet to reach the instances below.
    cluster.execute("UPDATE instances SET ended_at = CASE WHEN key <> 'leaf' THEN now() END").await;
    assert_left(&cluster, &["leaf", "middle", "top"]).await;
    cluster.execute("UPDATE instances SET ended_at = CASE WHEN key <> 'top' THEN now() END").await;

    cluster.try_post(&format!("/instances/{top}/next"), json!({ "comment": "fine" })).await;
    assert_left(&cluster, &[]).await;
    let tables = "SELECT table_name::text FROM information_schema.columns
                  WHERE column_name = 'instance_id' UNION SELECT 'instance_states'";
    for table in select(database, tables).await {
        assert_eq!(select(database, &format!("SELECT t::text FROM {table} t")).await, [""; 0], "{table}");
    }
}

#[tokio::test]
async fn word_for_an_instance_that_was_deleted_is_dropped() {
    let cluster = Cluster::start().await;
    cluster.execute("INSERT INTO outbox (instance_id, signal_id, receiver) VALUES (7, 1, 1)").await;
    until(async || select(cluster.database_url(), "SELECT id::text FROM outbox").await, Vec::is_empty).await;
}

#[tokio::test]
async fn idempotency_keys_and_held_messages_expire() {
    let cluster = Cluster::start().await;
    let database = cluster.database_url();
    cluster.deploy(&passing("order")).await;
    let start =
        async |key| id(&post_once(&cluster, "/instances", key, &json!({ "key": "order" })).await.body);
    let old = start("old").await;
    cluster.execute("UPDATE idempotency_keys SET created_at = now() - interval '2 hours'").await;
    let young = start("young").await;
    cluster.execute("UPDATE idempotency_keys SET created_at = created_at - interval '23 hours'").await;
    for (name, ttl) in [("brief", "1ms"), ("lasting", "1h")] {
        cluster.post("/messages", json!({ "name": name, "ttl": ttl })).await;
    }
    until(async || select(database, "SELECT name FROM held_messages").await, |names| names == &["lasting"])
        .await;
    assert_ne!(start("old").await, old);
    assert_eq!(start("young").await, young);
}

#[tokio::test]
async fn an_index_that_is_full_of_keys_of_the_past_is_rebuilt() {
    let mut cluster = Cluster::start().await;
    let wear = "
        INSERT INTO listeners SELECT n, ARRAY(SELECT gen_random_uuid()::text FROM generate_series(n, n + 99))
        FROM generate_series(1, 2000) n;
        DELETE FROM listeners";
    cluster.execute(wear).await;
    cluster.execute("VACUUM listeners").await;
    cluster.restart_with(&[]).await;
    let is_small = "SELECT (pg_relation_size('listeners_keys_idx') < 100000)::text";
    until(async || select(cluster.database_url(), is_small).await, |is_small| is_small == &["true"]).await;
}
