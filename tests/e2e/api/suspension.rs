//! A suspended instance waits and loses nothing.

use std::sync::Arc;

use tokio::sync::Semaphore;
use weir_tests::Handler;

use super::*;

#[tokio::test]
async fn jobs_wait_and_a_running_one_is_not_run_again() {
    let cluster = Cluster::start().await;
    let gate = Arc::new(Semaphore::new(0));
    let held = gate.clone();
    let handler = Handler::start(move |_| {
        let gate = held.clone();
        async move { gate.acquire().await.map(|_| "{}").unwrap() }
    })
    .await;
    cluster.deploy(&model("inner", &[&models::service_task("work", "work", &[])])).await;
    cluster.deploy(&model("outer", &[r#"<callActivity id="call" calledElement="inner"/>"#])).await;
    let outer = cluster.start_instance("outer", json!({})).await;
    let switch = async |verb| cluster.act(&outer, verb).await;
    let jobs = async |count| until(async || cluster.list("/jobs").await.len(), |&seen| seen == count).await;

    jobs(1).await;
    assert_eq!(switch("suspend").await["state"], "suspended");
    jobs(0).await;
    assert_eq!(cluster.list("/instances?state=suspended").await.len(), 2);
    let _worker = cluster.worker("a", &[&handler.flag("work")]).await;
    switch("resume").await;
    until(async || handler.calls().len(), |&calls| calls == 1).await;
    for verb in ["suspend", "resume", "suspend"] {
        switch(verb).await;
    }
    cluster.until("/instances?state=active", |list| list["items"] == json!([])).await;
    gate.add_permits(1);
    jobs(0).await;
    assert_eq!(instance(&cluster, &outer).await["endedAt"], Value::Null);
    switch("resume").await;
    cluster.completed(&outer).await;
    assert_eq!(handler.calls().len(), 1);
}

#[tokio::test]
async fn messages_are_taken_in_order_on_resuming() {
    let first = event("message", "first");
    let (cluster, order) = with_order(&[&catch("one", &first), &catch("two", &first)]).await;
    cluster.act(&order, "suspend").await;
    for (n, status) in [(1, 200), (2, 202)] {
        let message = json!({ "name": "first", "instanceId": order, "variables": { "n": n } });
        assert_eq!(cluster.try_post("/messages", message).await.status, status);
    }
    assert_eq!(instance(&cluster, &order).await["active"], json!(["one"]));
    cluster.act(&order, "resume").await;
    assert_eq!(cluster.completed(&order).await["variables"]["n"], 2);
}

#[tokio::test]
async fn a_kept_message_that_finds_its_wait_over_is_held_again() {
    let first = event("message", "first");
    let interruption = format!(
        r#"<boundaryEvent id="edge" attachedToRef="one">{}</boundaryEvent>
        <sequenceFlow id="aside" sourceRef="edge" targetRef="two"/></process>"#,
        event("message", "second")
    );
    let one = r#"<receiveTask id="one" messageRef="message-first"/>"#;
    let order = model("order", &[one, &catch("two", &first), &catch("three", &first)]);
    let cluster = Cluster::with_model(&order.replace("</process>", &interruption)).await;
    let start = async || id(&cluster.post("/instances", json!({ "key": "order", "businessKey": "b" })).await);
    let send = async |name, variables: Value| {
        let message = json!({ "name": name, "businessKey": "b", "variables": variables });
        cluster.try_post("/messages", message).await.status
    };

    let order = start().await;
    cluster.act(&order, "suspend").await;
    assert_eq!(send("second", json!({})).await, 200);
    assert_eq!(send("first", json!({ "kept": true, "last": 1 })).await, 200);
    assert_eq!(send("first", json!({ "last": 2 })).await, 202);
    cluster.act(&order, "resume").await;
    assert_eq!(cluster.completed(&order).await["variables"], json!({ "kept": true, "last": 2 }));

    let cancelled = start().await;
    cluster.act(&cancelled, "suspend").await;
    assert_eq!(send("first", json!({ "inherited": true })).await, 200);
    cluster.act(&cancelled, "finish").await;
    let heir = format!("/instances/{}", start().await);
    cluster.until(&heir, |heir| heir["variables"]["inherited"] == true).await;
}
