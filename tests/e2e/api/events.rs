use futures_util::{StreamExt, TryStreamExt};
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use lapin::{Connection, ConnectionProperties, Consumer};
use weir_devcluster::connect;
use weir_tests::{Cluster, until};

use super::*;

/// To the events of the client's tenant about its process `order`.
pub async fn subscribe(cluster: &Cluster, api: &Api) -> (Connection, Consumer) {
    let exchange =
        api.put("/events", json!({ "enabled": false })).await["exchange"].as_str().unwrap().to_owned();
    let rabbit = Connection::connect(&cluster.launcher.servers.amqp_url, ConnectionProperties::default())
        .await
        .unwrap();
    let channel = rabbit.create_channel().await.unwrap();
    let own = QueueDeclareOptions { exclusive: true, ..Default::default() };
    let queue = channel.queue_declare("".into(), own, Default::default()).await.unwrap().name().clone();
    channel
        .queue_bind(
            queue.clone(),
            exchange.into(),
            "*.*.order".into(),
            Default::default(),
            Default::default(),
        )
        .await
        .unwrap();
    let unacknowledged = BasicConsumeOptions { no_ack: true, ..Default::default() };
    let heard = channel.basic_consume(queue, "".into(), unacknowledged, Default::default()).await.unwrap();
    (rabbit, heard)
}

pub async fn first(count: usize, heard: Consumer) -> Vec<Value> {
    let events = heard
        .map_ok(|delivery| serde_json::from_slice::<Value>(&delivery.data).unwrap())
        .take(count)
        .try_collect();
    tokio::time::timeout(std::time::Duration::from_secs(180), events).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_subscriber_hears_each_instances_events_in_order_and_only_while_they_are_on() {
    let cluster = Cluster::start().await;
    let _other = cluster.another_dispatcher().await;
    cluster
        .deploy(&model("order", &[APPROVE, r#"<userTask id="audit" camunda:assignee="${auditor}"/>"#]))
        .await;
    let (_rabbit, heard) = subscribe(&cluster, &cluster).await;

    cluster.start_instance("order", json!({})).await;
    cluster.put("/events", json!({ "enabled": true })).await;
    let order = id(&cluster.post("/instances", json!({ "key": "order", "businessKey": "b" })).await);
    let broken = cluster.post(&completion(&cluster, &order).await, json!({ "user": "clerk" })).await;
    let edit = cluster.request(Method::PATCH, &format!("/instances/{order}/variables"));
    Reply::to(edit.json(&json!({ "auditor": "deputy" }))).await;
    cluster.post(&format!("/incidents/{}/retry", id(&broken["incidents"][0])), json!({})).await;
    cluster.post(&format!("/instances/{order}/finish"), json!({})).await;

    let events = first(8, heard).await;
    let types = json!([
        "instance.started",
        "task.created",
        "task.completed",
        "incident.raised",
        "incident.closed",
        "task.created",
        "task.cancelled",
        "instance.cancelled",
    ]);
    assert_eq!(each(&events, "type"), types);
    assert_eq!(each(&events, "sequence"), json!([1, 2, 3, 4, 5, 6, 7, 8]));
    assert!(
        events.iter().all(|event| event["instanceId"] == order && event["businessKey"] == "b"),
        "{events:#?}"
    );
    assert_eq!(events[2]["details"]["taskId"], events[1]["details"]["taskId"]);
    assert_eq!(
        json!([events[2]["details"]["user"], events[5]["details"]["assignee"]]),
        json!(["clerk", "deputy"])
    );

    let database = connect(&cluster.launcher.servers.database_url).await.unwrap();
    until(async || database.query("SELECT FROM events", &[]).await.unwrap().len(), |left| *left == 0).await;
}
