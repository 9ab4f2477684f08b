//! Timers, calls, signals and held messages under load and in trouble.

mod damage;
mod order;
mod parked;
mod runaways;
mod turns;

use super::*;

async fn count(cluster: &Cluster, query: &str) -> i64 {
    let database = session(cluster.database_url()).await;
    database.query_one(query, &[]).await.unwrap().get(0)
}

/// Every relay waits until this is dropped, since each of its rounds reads the locked table.
async fn stop_relays(cluster: &Cluster) -> impl Sized + use<> {
    cluster.execute("BEGIN; LOCK TABLE unmatched").await
}

fn call(id: &str, called: &str) -> String {
    format!(r#"<callActivity id="{id}" calledElement="{called}"/>"#)
}

/// A process in which all these elements follow the event `start` at once.
fn forking(key: &str, start: &str, elements: &[String]) -> String {
    let branch = |element: &String| {
        let id = element.split('"').nth(1).unwrap();
        format!(r#"{element}<sequenceFlow id="to-{id}" sourceRef="start" targetRef="{id}"/>"#)
    };
    with_events(&models::process(key, &format!("{start}{}", elements.iter().map(branch).collect::<String>())))
}

async fn until_empty(cluster: &Cluster, table: &str) {
    let rows = format!("SELECT count(*) FROM {table}");
    until(async || (table, count(cluster, &rows).await), |left| left.1 == 0).await;
}

/// Makes every commit fail that writes a row which meets the condition, until `lift_curse`.
async fn curse(cluster: &Cluster, table: &str, condition: &str) {
    let curse = format!("ALTER TABLE {table} ADD CONSTRAINT curse CHECK (NOT ({condition})) NOT VALID");
    cluster.execute(&curse).await;
}

async fn lift_curse(cluster: &Cluster, table: &str) {
    cluster.execute(&format!("ALTER TABLE {table} DROP CONSTRAINT curse")).await;
}

async fn camunda(cluster: &Cluster, method: Method, path: &str, body: Value) -> Reply {
    Reply::to(cluster.request(method, &format!("/../engine-rest{path}")).json(&body)).await
}

/// Waits for the cluster's one incident, and checks that both APIs show it.
async fn the_incident(cluster: &Cluster, words: &str) -> Value {
    let incidents = cluster.until_listed("/incidents").await;
    let [incident] = incidents.as_slice() else { panic!("{incidents:#?}") };
    assert!(incident["message"].as_str().unwrap().contains(words), "{incident}");
    let owner = cluster.get(&format!("/instances/{}", incident["instanceId"].as_str().unwrap())).await;
    assert_eq!(owner["incidents"][0]["id"], incident["id"]);
    assert_eq!(cluster.get("/../engine-rest/incident").await[0]["id"], incident["id"]);
    incident.clone()
}

async fn assert_nothing_left(cluster: &Cluster) {
    cluster.all_ended().await;
    for table in
        ["outbox", "timers", "incidents", "tasks", "jobs", "subscriptions", "listeners", "held_messages"]
    {
        until_empty(cluster, table).await;
    }
    assert_eq!(count(cluster, "SELECT count(*) FROM marks WHERE mark LIKE 's%'").await, 0);
}

async fn with_calls(inner: &[&str]) -> Cluster {
    let cluster = Cluster::with_model(&model("inner", inner)).await;
    cluster.deploy(&model("outer", &[&call("call", "inner")])).await;
    cluster
}

async fn child_of(cluster: &Cluster, parent: &str) -> String {
    let path = format!("/instances?parentId={parent}");
    id(&cluster.until_listed(&path).await[0])
}
