//! Databases of other versions.

use futures_util::future::join_all;

use super::*;
use crate::handlers::credentials;

const RELEASES: [&str; 3] = [
    include_str!("../../fixtures/0.1.0.sql"),
    include_str!("../../fixtures/0.2.0.sql"),
    include_str!("../../fixtures/0.3.0.sql"),
];

/// As if the dump were a moment old, whenever the test runs, and its timers had just come due.
const TIME_PASSES: &str = "
    UPDATE timers SET due_at = now();
    UPDATE start_events SET due_at = now() WHERE due_at IS NOT NULL;
    UPDATE held_messages SET expires_at = now() + interval '1 hour';
    UPDATE idempotency_keys SET created_at = now()";

#[tokio::test]
async fn instances_that_a_release_left_at_every_kind_of_element_run_to_their_ends() {
    for dump in RELEASES {
        run_to_their_ends(dump).await;
    }
}

async fn run_to_their_ends(dump: &str) {
    let database = empty_database().await;
    execute(&database.url, dump).await;
    let stored =
        select(&database.url, "SELECT business_key FROM instances WHERE business_key <> 'once'").await;
    execute(&database.url, TIME_PASSES).await;
    let cluster = Cluster::open(database, servers::shared(), &[]).await;
    let acme = Api::new(&cluster.url, dump.lines().nth(1).unwrap().rsplit(' ').next().unwrap());
    let (_file, flag) =
        credentials(&format!("self = {{url = '{}', token = '{}'}}", cluster.url, cluster.token));
    let _worker = cluster.worker("worker", &["--handler=*=weir.noop", &flag]).await;
    let named = async |key: &str| cluster.list(&format!("/instances?businessKey={key}")).await.remove(0);
    let at = async |key, action| format!("/instances/{}/{action}", id(&named(key).await));

    let repeat = r#"{"key":"of-ended","businessKey":"once"}"#;
    let repeat = cluster.request(Method::POST, "/instances").header("Idempotency-Key", "once").body(repeat);
    assert_eq!(id(&Reply::to(repeat).await.body), id(&named("once").await));
    assert_eq!(cluster.list("/incidents?q=missing").await.len(), 1);
    assert_eq!(cluster.list(&at("approvals", "comments").await).await.len(), 3);
    assert_eq!(cluster.post(&at("approvals", "rollback").await, json!({})).await["active"], json!(["first"]));

    cluster.post(&at("suspended", "resume").await, json!({})).await;
    let delegated = id(&cluster.list("/tasks?assignee=deputy").await[0]);
    cluster.post(&format!("/tasks/{delegated}/resolve"), json!({})).await;
    for key in stored.iter().filter(|key| key.ends_with("-message")) {
        cluster.post("/messages", json!({ "name": "go", "businessKey": key, "ttl": 0 })).await;
    }
    for key in ["catch-condition", "boundary-condition", "incident"] {
        cluster.set_variables(&id(&named(key).await), json!({ "ready": true, "missing": 1 })).await;
    }
    for incident in cluster.list("/incidents").await {
        cluster.retry(&incident).await;
    }
    cluster.post("/signals", json!({ "name": "go" })).await;
    cluster.post("/messages", json!({ "name": "begin" })).await;
    cluster.post("/conditions", json!({ "variables": { "ready": true } })).await;
    let work = async || {
        for task in cluster.list("/tasks").await {
            cluster.try_post(&format!("/tasks/{}/complete", id(&task)), json!({})).await;
        }
        cluster.list("/instances?state=active").await
    };
    until(work, Vec::is_empty).await;

    // Every model says historyTimeToLive="0", and nobody has asked for anything to be deleted.
    for definition in cluster.list("/definitions").await {
        let path = format!("/instances?state=completed&key={}", definition["key"].as_str().unwrap());
        for instance in cluster.until_listed(&path).await {
            let history = cluster.history(&id(&instance)).await;
            assert!(history.iter().any(|visit| visit["elementId"] == "end"), "{instance}: {history:#?}");
        }
    }
    assert_eq!(named("held").await["variables"]["came"], "early");
    assert_eq!(named("script").await["variables"]["sum"], 3);
    assert_eq!(named("user-task").await["variables"]["note"], "Zoë 通过 ".repeat(120));
    if stored.iter().any(|key| key == "locked") {
        assert!(named("locked").await["variables"]["due"].as_str().unwrap().starts_with("2030-01-31T09:00"));
        assert_eq!(cluster.list("/instances?q=weir-").await.len(), 1, "the remote start is not repeated");
    }
    if stored.iter().any(|key| key == "script-loop") {
        assert_eq!(named("script-loop").await["variables"]["sum"], (0..40).sum::<i32>());
    }
    acme.completed(&id(&acme.list("/instances").await[0])).await;
}

#[tokio::test]
async fn dispatchers_that_start_together_migrate_once() {
    let cluster = Cluster::start().await;
    for content in ["", RELEASES[0]] {
        let (database, mut launcher) = (empty_database().await, cluster.launcher.clone());
        execute(&database.url, content).await;
        launcher.servers.database_url = database.url.clone();
        let started = join_all((0..4).map(|_| Dispatcher::try_start(&launcher))).await;
        started.into_iter().for_each(|dispatcher| drop(dispatcher.unwrap()));
        let applied = "SELECT version::text FROM __diesel_schema_migrations ORDER BY 1";
        assert_eq!(select(&database.url, applied).await, select(cluster.database_url(), applied).await);
    }
}

#[tokio::test]
async fn a_binary_that_is_older_than_its_database_refuses_to_start() {
    let cluster = Cluster::start().await;
    let newer = "INSERT INTO __diesel_schema_migrations (version) VALUES ('9999')";
    cluster.execute(newer).await;
    for role in ["dispatcher", "worker"] {
        let said = complaint(&mut cluster.server(role));
        assert!(said.contains("migration 9999") && said.contains("upgrade Weir"), "{said}");
    }
}
