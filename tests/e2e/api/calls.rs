use super::*;

fn caller(key: &str, called: &str, attributes: &str) -> String {
    let call = format!(
        r#"<callActivity id="call" calledElement="{called}" {attributes}><extensionElements>
             <camunda:in variables="all"/><camunda:out variables="all"/></extensionElements></callActivity>"#
    );
    model(key, &[&call])
}

/// Returns the ids of an instance and of the two below it, the last of which waits for a person.
async fn three_deep(cluster: &Cluster) -> [String; 3] {
    for process in [model("inner", &[APPROVE]), caller("middle", "inner", ""), caller("outer", "middle", "")]
    {
        cluster.deploy(&process).await;
    }
    let outer =
        id(&cluster.post("/instances?wait=10m", json!({ "key": "outer", "variables": { "in": 1 } })).await);
    let middle = id(&cluster.list(&format!("/instances?parentId={outer}")).await[0]);
    let inner = id(&cluster.list(&format!("/instances?parentId={middle}")).await[0]);
    [outer, middle, inner]
}

#[tokio::test]
async fn variables_go_down_and_come_back_through_calls() {
    let cluster = Cluster::start().await;
    let [outer, _, inner] = three_deep(&cluster).await;
    let done = cluster.post(&completion(&cluster, &inner).await, json!({ "variables": { "out": 2 } })).await;
    assert_eq!(done["variables"], json!({ "in": 1, "out": 2 }));
    assert_eq!(cluster.completed(&outer).await["variables"], done["variables"]);
}

#[tokio::test]
async fn finishing_an_instance_cancels_all_below_it() {
    let cluster = Cluster::start().await;
    let ids = three_deep(&cluster).await;
    cluster.post(&format!("/instances/{}/finish", ids[0]), json!({ "reason": "Withdrawn." })).await;
    cluster.all_ended().await;
    assert_eq!(each(&cluster.list("/instances?state=cancelled").await, "id"), json!(ids));
    assert!(cluster.list("/tasks").await.is_empty());
}

#[tokio::test]
async fn a_call_of_what_is_not_deployed_is_an_incident_until_it_is() {
    let cluster = Cluster::with_model(&caller("outer", "inner", "")).await;
    let outer = cluster.post("/instances?wait=2m", json!({ "key": "outer" })).await;
    let message = outer["incidents"][0]["message"].as_str().unwrap();
    assert!(message.contains("\"inner\" is not deployed"), "{outer}");
    cluster.deploy(&model("inner", &[])).await;
    cluster.retry(&outer["incidents"][0]).await;
    cluster.completed(&id(&outer)).await;
}

#[tokio::test]
async fn a_call_gets_the_version_that_it_is_bound_to() {
    let inner = |task: &str| model("inner", &[&format!(r#"<userTask id="{task}"/>"#)]);
    let cluster = Cluster::with_model(&inner("one")).await;
    cluster.deploy(&inner("two")).await;
    cluster.deploy(&caller("latest", "inner", "")).await;
    cluster.deploy(&caller("together", "inner", r#"camunda:calledElementBinding="deployment""#)).await;
    let pinned = r#"camunda:calledElementBinding="version" camunda:calledElementVersion="1""#;
    cluster.deploy(&caller("pinned", "inner", pinned)).await;
    cluster.deploy(&inner("three")).await;
    for (key, version) in [("pinned", 1), ("together", 2), ("latest", 3)] {
        let path = format!("/instances?parentId={}", cluster.start_instance(key, json!({})).await);
        let called = cluster.until_listed(&path).await;
        assert_eq!(each(&called, "version"), json!([version]), "{key}");
    }
}

#[tokio::test]
async fn a_wait_on_a_parent_of_many_ends_when_one_of_them_needs_a_person() {
    let cluster = Cluster::with_model(&model("child", &[&models::pause("sleep", "${pause}"), APPROVE])).await;
    let call = r#"<callActivity id="call" calledElement="child">
        <extensionElements><camunda:in source="pause" target="pause"/></extensionElements>
        <multiInstanceLoopCharacteristics camunda:collection="pauses" camunda:elementVariable="pause"/></callActivity>"#;
    cluster.deploy(&model("parent", &[call])).await;
    let mut pauses = vec!["P1D"; 1_000];
    pauses.push("PT1S");
    let start = json!({ "key": "parent", "variables": { "pauses": pauses } });
    let waiting = cluster.post("/instances?wait=10m", start);
    assert_eq!(tokio::time::timeout(weir_tests::PATIENCE, waiting).await.unwrap()["state"], "active");
    assert_eq!(cluster.list("/tasks").await.len(), 1);
}
