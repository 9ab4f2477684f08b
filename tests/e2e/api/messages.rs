use std::collections::HashSet;

use futures_util::future::{join, join_all};

use super::*;

fn wait() -> String {
    catch("wait", &event("message", "first"))
}

#[tokio::test]
async fn a_message_finds_its_instance_by_id_business_key_or_variable() {
    let cluster = Cluster::with_model(&model("order", &[&wait()])).await;
    let mut orders = Vec::new();
    for number in 0..4 {
        let start =
            json!({ "key": "order", "businessKey": format!("b{number}"), "variables": { "number": number } });
        orders.push(id(&cluster.post("/instances", start).await));
    }
    let unaddressed = cluster.try_post("/messages", json!({ "name": "first" })).await;
    assert_problem(&unaddressed, 409, "ambiguous_message", "several");
    let contradictory =
        json!({ "name": "first", "businessKey": "b0", "correlationKeys": { "number": 1 }, "ttl": 0 });
    assert_problem(&cluster.try_post("/messages", contradictory).await, 409, "no_receiver", "first");

    let addresses = [
        json!({ "instanceId": orders[0] }),
        json!({ "businessKey": "b1" }),
        json!({ "correlationKeys": { "number": 2.0 } }),
        json!({}),
    ];
    for (order, mut message) in orders.iter().zip(addresses) {
        (message["name"], message["variables"]) = (json!("first"), json!({ "for": order }));
        assert_eq!(cluster.try_post("/messages", message).await.status, 200);
        let received = instance(&cluster, order).await;
        assert_eq!(json!([received["state"], received["variables"]["for"]]), json!(["completed", order]));
    }
}

#[tokio::test]
async fn early_messages_are_held_in_order_until_they_expire() {
    let cluster =
        Cluster::with_model(&model("order", &[&wait(), &catch("again", &event("message", "first"))])).await;
    for (turn, ttl) in [(0, "1ms"), (1, "1h"), (2, "1h"), (3, "1h")] {
        let variables = json!({ "last": turn, turn.to_string(): true });
        let message = json!({ "name": "first", "businessKey": "b", "ttl": ttl, "variables": variables });
        assert_eq!(cluster.try_post("/messages", message).await.status, 202);
    }
    tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    let order = id(&cluster.post("/instances", json!({ "key": "order", "businessKey": "b" })).await);
    assert_eq!(cluster.completed(&order).await["variables"], json!({ "1": true, "2": true, "last": 2 }));
}

#[tokio::test]
async fn a_message_that_races_its_subscription_is_never_lost() {
    let cluster = Cluster::with_model(&model("order", &[&wait()])).await;
    let other = cluster.another_dispatcher().await;
    let race = async |number: usize| {
        let key = number.to_string();
        let message = json!({ "name": "first", "businessKey": key, "variables": { "for": key } });
        let start = json!({ "key": "order", "businessKey": key });
        join(cluster.post("/instances", start), other.api.post("/messages", message)).await
    };
    for round in 0..20 {
        join_all((0..10).map(|number| race(round * 10 + number))).await;
    }
    cluster.all_ended().await;
    let orders = cluster.list("/instances").await;
    assert_eq!(orders.len(), 200);
    assert!(orders.iter().all(|order| order["variables"]["for"] == order["businessKey"]));
}

#[tokio::test]
async fn a_message_starts_the_latest_version_once_per_key() {
    let process = started_by("order", &event("message", "first"));
    let cluster = Cluster::with_model(&process).await;
    cluster.deploy(&process.replace("approve", "review")).await;
    let message = json!({ "name": "first", "businessKey": "b" });
    let first = post_once(&cluster, "/messages", "once", &message).await;
    assert_eq!(post_once(&cluster, "/messages", "once", &message).await.body, first.body);
    let orders = cluster.list("/instances?businessKey=b").await;
    let found = json!([each(&orders, "id"), each(&orders, "version")]);
    assert_eq!(found, json!([[first.body["instanceId"]], [2]]));
}

#[tokio::test]
async fn a_new_message_does_not_overtake_held_ones() {
    let again = |id| catch(id, &event("message", "first"));
    let cluster =
        Cluster::with_model(&model("order", &[&wait(), &again("second"), &again("third"), &again("fourth")]))
            .await;
    let race = async |number: usize| {
        let key = number.to_string();
        let send = async |turn: usize| {
            let message = json!({ "name": "first", "businessKey": key, "variables": { "last": turn } });
            cluster.post("/messages", message).await
        };
        for turn in 0..3 {
            send(turn).await;
        }
        let order = id(&cluster.post("/instances", json!({ "key": "order", "businessKey": key })).await);
        send(3).await;
        assert_eq!(cluster.completed(&order).await["variables"]["last"], 3);
    };
    join_all((0..20).map(race)).await;
}

/// Sends the messages at once, and returns their receipts and how many requests were taken to a commit.
async fn send_together(cluster: &Cluster, message: &Value, count: usize) -> (Vec<Value>, usize) {
    let before = cluster.metric("weir_commit_batch_size_sum").await;
    let receipts = join_all((0..count).map(|_| cluster.post("/messages", message.clone()))).await;
    (receipts, cluster.metric("weir_commit_batch_size_sum").await - before)
}

#[tokio::test]
async fn messages_for_any_receiver_do_not_race_for_the_same_one() {
    const WAITING: usize = 300;
    let cluster = Cluster::with_model(&model("order", &[&catch("paid", &event("message", "first"))])).await;
    for keys in [json!({}), json!({ "shop": "north" })] {
        cluster.start_batch("order", vec![json!({ "shop": "north" }); WAITING]).await;
        let message = json!({ "name": "first", "any": true, "correlationKeys": keys, "ttl": 0 });
        let (receipts, committed) = send_together(&cluster, &message, WAITING).await;
        let receivers: HashSet<_> = receipts.iter().map(|receipt| receipt["instanceId"].as_str()).collect();
        assert_eq!(receivers.len(), WAITING);
        assert!(committed < 2 * WAITING, "{committed} requests were committed");
    }
}

#[tokio::test]
async fn messages_for_an_instance_that_waits_again_and_again_take_turns() {
    const MESSAGES: usize = 200;
    let repeated = format!(
        r#"<receiveTask id="take" messageRef="message-first"><multiInstanceLoopCharacteristics isSequential="true">
        <loopCardinality>{MESSAGES}</loopCardinality></multiInstanceLoopCharacteristics></receiveTask>"#
    );
    let (cluster, order) = with_order(&[&repeated]).await;
    let (_, committed) =
        send_together(&cluster, &json!({ "name": "first", "instanceId": order }), MESSAGES).await;
    cluster.completed(&order).await;
    assert!(committed < 10 * MESSAGES, "{committed} requests were committed");
}
