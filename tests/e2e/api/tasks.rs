use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn a_task_is_found_by_its_people_and_keeps_its_comment() {
    let task = r#"<userTask id="approve" name="Approve" camunda:assignee="${owner}" camunda:formKey="approval"
        camunda:candidateUsers="${deputy}" camunda:candidateGroups="sales, ${region}"/>"#;
    let cluster = Cluster::with_model(&model("order", &[task])).await;
    let people = json!({ "owner": "clerk", "deputy": "{\"x\"}", "region": "north" });
    let order = cluster.start_instance("order", people).await;
    for filter in
        ["assignee=clerk", "candidateUser=%7B%22x%22%7D", "candidateGroup=sales", "candidateGroup=north"]
    {
        let tasks = cluster.list(&format!("/tasks?{filter}")).await;
        let shown = json!([each(&tasks, "name"), each(&tasks, "formKey")]);
        assert_eq!(shown, json!([["Approve"], ["approval"]]));
    }
    assert!(cluster.list("/tasks?candidateGroup=south").await.is_empty());

    let body = json!({ "variables": { "approved": true }, "comment": "Fine.", "user": "clerk" });
    let done = cluster.post(&completion(&cluster, &order).await, body).await;
    assert_eq!(json!([done["state"], done["variables"]["approved"]]), json!(["completed", true]));
    let comments = cluster.list(&format!("/instances/{order}/comments")).await;
    assert_eq!(json!([each(&comments, "user"), each(&comments, "text")]), json!([["clerk"], ["Fine."]]));
    assert!(cluster.list("/tasks").await.is_empty());
}

#[tokio::test]
async fn of_many_who_complete_a_task_at_once_one_wins() {
    let cluster = Cluster::start().await;
    let other = cluster.another_dispatcher().await;
    cluster.deploy(&model("order", &[APPROVE, r#"<userTask id="audit"/>"#])).await;
    let order = cluster.start_instance("order", json!({})).await;
    let (apis, path) = ([&*cluster, &other.api], completion(&cluster, &order).await);
    let attempts = (0..10).map(|turn| apis[turn % 2].try_post(&path, json!({ "variables": { "by": turn } })));
    let statuses: Vec<u16> = join_all(attempts).await.iter().map(|reply| reply.status).collect();
    assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 9, "{statuses:?}");
    let order = instance(&cluster, &order).await;
    assert_eq!(order["variables"]["by"], json!(statuses.iter().position(|status| *status == 200)));
    assert_eq!(order["active"], json!(["audit"]));
}

#[tokio::test]
async fn a_repeated_completion_succeeds_under_its_key_only() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let path = completion(&cluster, &cluster.start_instance("order", json!({})).await).await;
    for _ in 0..2 {
        assert_eq!(post_once(&cluster, &path, "approval", &json!({})).await.body["state"], "completed");
    }
    assert_problem(&cluster.try_post(&path, json!({})).await, 409, "instance_ended", "ended");
}

#[tokio::test]
async fn an_incident_is_retried_once_its_variable_is_set() {
    let (cluster, order) = with_order(&[r#"<userTask id="approve" camunda:assignee="${owner}"/>"#]).await;
    let incident = cluster.list("/incidents?key=order").await.remove(0);
    assert!(incident["message"].as_str().unwrap().contains("owner"), "{incident}");

    cluster.set_variables(&order, json!({ "owner": "clerk" })).await;
    let retried = cluster.retry(&incident).await;
    assert_eq!(retried["incidents"], json!([]));
    assert!(cluster.list("/incidents").await.is_empty());
    assert_eq!(each(&cluster.list("/tasks").await, "assignee"), json!(["clerk"]));
}

#[tokio::test]
async fn a_task_shows_its_local_variables_over_those_of_the_process() {
    let task = r#"<userTask id="edit"><extensionElements><camunda:inputOutput>
        <camunda:inputParameter name="note">own</camunda:inputParameter></camunda:inputOutput></extensionElements></userTask>"#;
    let cluster = Cluster::with_model(&model("order", &[task])).await;
    cluster.start_instance("order", json!({ "note": "outer", "total": 5 })).await;
    let task = id(&cluster.list("/tasks").await[0]);
    assert_eq!(cluster.get(&format!("/tasks/{task}/variables")).await, json!({ "note": "own", "total": 5 }));
}
