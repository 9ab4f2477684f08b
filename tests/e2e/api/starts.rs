use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn an_instance_reads_back_as_it_was_started_even_after_a_crash() {
    let mut cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let exact =
        r#"{"big": 123456789012345678901234567890, "price": 0.10, "nul": "a\u0000b", "订单": ["😀", null]}"#;
    let mut variables: Value = serde_json::from_str(exact).unwrap();
    variables["long"] = "é".repeat(500_000).into();
    let start = json!({ "key": "order", "businessKey": "'; DROP TABLE jobs; --", "variables": variables });
    let started = cluster.try_post("/instances", start.clone()).await;
    assert_eq!(started.status, 201);

    cluster.restart_with(&[]).await;
    let read = instance(&cluster, &id(&started.body)).await;
    for shown in [&started.body, &read] {
        assert!(shown["variables"] == variables);
        assert_eq!(shown["businessKey"], start["businessKey"]);
        assert_fields(shown, json!({ "state": "active", "active": ["approve"], "endedAt": null }));
    }
    assert_eq!(read["startedAt"], started.body["startedAt"]);
    assert!(complete(&cluster, &id(&read)).await["variables"] == variables);
}

#[tokio::test]
async fn a_key_starts_one_instance_however_many_dispatchers_get_it() {
    let cluster = Cluster::start().await;
    let other = cluster.another_dispatcher().await;
    cluster.deploy(&model("order", &[APPROVE])).await;
    let (apis, start) = ([&*cluster, &other.api], json!({ "key": "order" }));
    let replies =
        join_all((0..20).map(|turn| post_once(apis[turn % 2], "/instances", "order-1", &start))).await;
    let started = cluster.list("/instances").await;
    assert_eq!(started.len(), 1);
    assert!(replies.iter().all(|reply| reply.status == 201 && reply.body["id"] == started[0]["id"]));

    let different =
        post_once(&cluster, "/instances", "order-1", &json!({ "key": "order", "priority": 1 })).await;
    assert_problem(&different, 422, "idempotency_key_reused", "different request");
}

#[tokio::test]
async fn a_batch_starts_in_order_and_whole_or_not_at_all() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let spoilt = json!({ "items": [{ "key": "order" }, { "key": "typo" }] });
    let refused = cluster.try_post("/instances/batch", spoilt).await;
    assert_problem(&refused, 404, "unknown_definition", "items[1]");
    let too_many = json!({ "items": vec![json!({ "key": "order" }); 1_001] });
    let refused = cluster.try_post("/instances/batch", too_many).await;
    assert_problem(&refused, 422, "invalid_request", "at most 1000");

    let items: Vec<_> = (0..1_000).map(|n| json!({ "key": "order", "businessKey": n.to_string() })).collect();
    let batch = json!({ "items": items });
    let first = post_once(&cluster, "/instances/batch", "batch", &batch).await;
    assert_eq!(post_once(&cluster, "/instances/batch", "batch", &batch).await.body, first.body);
    let started = cluster.list("/instances").await;
    assert_eq!(each(&started, "id"), each(first.body["items"].as_array().unwrap(), "id"));
    assert_eq!(each(&started, "businessKey"), each(&items, "businessKey"));
}

#[tokio::test]
async fn a_refused_start_does_not_fail_those_that_commit_with_it() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let keys = ["order", "typo"].repeat(50);
    let replies =
        join_all(keys.iter().map(|key| cluster.try_post("/instances", json!({ "key": key })))).await;
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [201, 404].repeat(50));
    assert_eq!(cluster.list("/instances").await.len(), 50);
}

#[tokio::test]
async fn wait_answers_at_a_person_or_when_its_time_is_up() {
    let pause = models::pause("pause", "${pause}");
    let cluster = Cluster::with_model(&model("order", &[&pause, APPROVE])).await;
    let start = |pause| json!({ "key": "order", "variables": { "pause": pause } });
    assert_eq!(cluster.post("/instances?wait=2m", start("PT0.2S")).await["active"], json!(["approve"]));
    assert_eq!(cluster.post("/instances?wait=100ms", start("PT1H")).await["active"], json!(["pause"]));
    assert_eq!(cluster.post("/instances?wait=2m", start("soon")).await["incidents"][0]["elementId"], "pause");
}

#[tokio::test]
async fn facts_start_the_processes_whose_condition_holds() {
    let cluster = Cluster::start().await;
    for (key, condition) in [("hot", "${degrees gt 30}"), ("cold", "${degrees lt 0}")] {
        let event = format!(
            "<conditionalEventDefinition><condition>{condition}</condition></conditionalEventDefinition>"
        );
        cluster.deploy(&started_by(key, &event)).await;
    }
    cluster.post("/conditions", json!({ "variables": { "degrees": 35 } })).await;
    cluster.post("/conditions", json!({ "variables": { "degrees": 20 } })).await;
    assert_eq!(each(&cluster.list("/instances").await, "key"), json!(["hot"]));
}
