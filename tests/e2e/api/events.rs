use futures_util::{StreamExt, TryStreamExt};
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use lapin::{Channel, Connection, Consumer};
use weir_tests::{PATIENCE, amqp_channel};

use super::*;

/// Binds a new queue to the exchange that an answer of `/events` names, and returns the queue's name.
pub async fn bind(channel: &Channel, events: &Value, pattern: &str, arguments: FieldTable) -> String {
    let own = QueueDeclareOptions { exclusive: true, ..Default::default() };
    let queue = channel.queue_declare("".into(), own, arguments).await.unwrap().name().clone();
    let (exchange, options) = (events["exchange"].as_str().unwrap().into(), Default::default());
    channel.queue_bind(queue.clone(), exchange, pattern.into(), options, Default::default()).await.unwrap();
    queue.to_string()
}

pub async fn consume(channel: &Channel, queue: &str) -> Consumer {
    let unacknowledged = BasicConsumeOptions { no_ack: true, ..Default::default() };
    channel.basic_consume(queue.into(), "".into(), unacknowledged, Default::default()).await.unwrap()
}

/// To the events of the client's tenant about its process `order`.
pub async fn subscribe(cluster: &Cluster, api: &Api) -> (Connection, Consumer) {
    let events = api.put("/events", json!({ "enabled": false })).await;
    let (rabbit, channel) = amqp_channel(&cluster.launcher.servers.amqp_url).await;
    let queue = bind(&channel, &events, "*.*.order", FieldTable::default()).await;
    (rabbit, consume(&channel, &queue).await)
}

pub async fn first(count: usize, heard: Consumer) -> Vec<Value> {
    let events = heard.map_ok(|delivery| serde_json::from_slice::<Value>(&delivery.data).unwrap());
    tokio::time::timeout(PATIENCE, events.take(count).try_collect()).await.expect("the events come").unwrap()
}

#[tokio::test]
async fn a_subscriber_hears_each_instances_events_in_order_and_only_while_they_are_on() {
    let cluster = Cluster::start().await;
    let _other = cluster.another_dispatcher().await;
    let audit = r#"<userTask id="audit" camunda:assignee="${auditor}"/>"#;
    cluster.deploy(&model("order", &[APPROVE, audit])).await;
    let (_rabbit, heard) = subscribe(&cluster, &cluster).await;

    cluster.start_instance("order", json!({})).await;
    cluster.put("/events", json!({ "enabled": true })).await;
    let order = id(&cluster.post("/instances", json!({ "key": "order", "businessKey": "b" })).await);
    let broken = cluster.post(&completion(&cluster, &order).await, json!({ "user": "clerk" })).await;
    cluster.set_variables(&order, json!({ "auditor": "deputy" })).await;
    cluster.retry(&broken["incidents"][0]).await;
    cluster.act(&order, "finish").await;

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
    let is_ours = |event: &Value| event["instanceId"] == order && event["businessKey"] == "b";
    assert!(events.iter().all(is_ours), "{events:#?}");
    assert_eq!(events[2]["details"]["taskId"], events[1]["details"]["taskId"]);
    let people = json!([events[2]["details"]["user"], events[5]["details"]["assignee"]]);
    assert_eq!(people, json!(["clerk", "deputy"]));

    let database = session(cluster.database_url()).await;
    until(async || database.query("SELECT FROM events", &[]).await.unwrap().len(), |left| *left == 0).await;
}
