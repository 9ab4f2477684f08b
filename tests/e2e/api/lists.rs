use super::*;

/// Follows the cursors through pages of two.
pub async fn in_pairs(api: &Api, path: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = api.get(&format!("{path}limit=2&cursor={cursor}")).await;
        assert!((1..=2).contains(&page["items"].as_array().unwrap().len()), "{page}");
        items.extend(page["items"].as_array().unwrap().iter().cloned());
        let Some(next) = page["next"].as_str() else { return items };
        cursor = next.into();
    }
}

#[tokio::test]
async fn instances_and_tasks_are_filtered_and_paged() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    cluster.deploy(&model("refund", &[APPROVE])).await;
    let orders = cluster.start_batch("order", vec![json!({}); 6]).await;
    let refund = id(&cluster.post("/instances", json!({ "key": "refund", "businessKey": "a b&c" })).await);
    complete(&cluster, &orders[0]).await;
    cluster.act(&orders[1], "finish").await;

    for (filter, expected) in [
        ("key=order", json!(orders)),
        ("key=order&state=active", json!(orders[2..])),
        ("state=completed", json!([orders[0]])),
        ("state=cancelled", json!([orders[1]])),
        ("businessKey=a+b%26c", json!([refund])),
    ] {
        let found = in_pairs(&cluster, &format!("/instances?{filter}&")).await;
        assert_eq!(each(&found, "id"), expected, "{filter}");
    }
    assert_eq!(each(&in_pairs(&cluster, "/tasks?key=order&").await, "instanceId"), json!(orders[2..]));
    assert_eq!(cluster.get("/instances?key=nothing").await, json!({ "items": [], "next": null }));
}

#[tokio::test]
async fn history_has_ended_and_open_visits_in_order() {
    let (cluster, order) = with_order(&[APPROVE, r#"<task id="file"/>"#, r#"<userTask id="audit"/>"#]).await;
    cluster.post(&completion(&cluster, &order).await, json!({ "user": "clerk" })).await;
    let history = in_pairs(&cluster, &format!("/instances/{order}/history?")).await;
    assert_eq!(each(&history, "elementId"), json!(["start", "approve", "file", "audit"]));
    assert_eq!(each(&history, "state"), json!(["completed", "completed", "completed", "active"]));
    assert_eq!(json!([history[1]["user"], history[3]["endedAt"]]), json!(["clerk", null]));
    assert!(history[1]["startedAt"].as_str() < history[1]["endedAt"].as_str());
}

#[tokio::test]
async fn a_job_that_no_node_serves_is_listed() {
    let (cluster, order) = with_order(&[&models::service_task("ship", "acme.ship", &[])]).await;
    let jobs = cluster.list("/jobs?type=acme.ship").await;
    assert_eq!(json!([each(&jobs, "instanceId"), each(&jobs, "state")]), json!([[order], ["ready"]]));
    cluster.act(&order, "finish").await;
    assert!(cluster.list("/jobs").await.is_empty());
}
