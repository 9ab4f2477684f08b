use super::*;

#[tokio::test]
async fn only_a_producer_or_an_admin_acts_for_somebody_else() {
    let task = r#"<userTask id="approve" camunda:assignee="self"/>"#;
    let start = r#"<startEvent id="start" camunda:initiator="by"/>"#;
    let cluster =
        Cluster::with_model(&model("order", &[task]).replace(r#"<startEvent id="start"/>"#, start)).await;
    let for_clerk = json!({ "key": "order", "user": "clerk" });
    for (role, recorded) in
        [("admin", "clerk"), ("producer", "clerk"), ("operator", "self"), ("task-user", "self")]
    {
        let caller = cluster.member("default", "self", role).await;
        let order = cluster.start_instance("order", json!({})).await;
        let path = completion(&cluster, &order).await;
        if recorded == "clerk" {
            assert_eq!(caller.post("/instances", for_clerk.clone()).await["variables"]["by"], "clerk");
        } else {
            let refused = caller.try_post(&path, json!({ "user": "clerk" })).await;
            assert_problem(&refused, 403, "cannot_act_for_others", role);
            assert_eq!(caller.try_post("/instances", for_clerk.clone()).await.status, 403);
            let batch = caller.try_post("/instances/batch", json!({ "items": [for_clerk] })).await;
            assert_eq!(batch.status, 403);
        }
        caller.post(&path, json!({ "user": recorded })).await;
        assert_eq!(cluster.history(&order).await[1]["user"], recorded);
    }
}

#[tokio::test]
async fn an_idempotency_key_belongs_to_one_user_of_one_tenant() {
    let order = model("order", &[r#"<userTask id="approve" camunda:assignee="clerk"/>"#]);
    let cluster = Cluster::with_model(&order).await;
    cluster.member("zenith", "root", "admin").await.deploy(&order).await;
    let mut started = Vec::new();
    for (tenant, user) in [("default", "shop"), ("default", "till"), ("zenith", "shop"), ("default", "shop")]
    {
        let producer = cluster.member(tenant, user, "producer").await;
        started.push(id(&post_once(&producer, "/instances", "k", &json!({ "key": "order" })).await.body));
    }
    assert_eq!(started[0], started[3], "a new token of the same user repeats the old one's request");
    assert!(started[0] != started[1] && started[0] != started[2], "{started:?}");

    let path = completion(&cluster, &started[0]).await;
    let complete_as = async |user, role| {
        post_once(&cluster.member("default", user, role).await, &path, "done", &json!({})).await
    };
    assert_eq!(complete_as("shop", "producer").await.status, 200);
    assert_problem(&complete_as("shop", "task-user").await, 422, "idempotency_key_reused", "");
    assert!(complete_as("deputy", "task-user").await.status >= 400);
}

#[tokio::test]
async fn a_task_user_has_the_tasks_that_are_assigned_or_offered_to_them() {
    let cluster = Cluster::start().await;
    let clerk =
        cluster.issue(json!({ "user": "clerk", "role": "task-user", "groups": ["sales", "财务"] })).await;
    let deputys =
        r#"camunda:assignee="deputy" camunda:candidateUsers="clerk" camunda:candidateGroups="sales""#;
    for (people, is_own) in [
        (r#"camunda:assignee="clerk""#, true),
        (r#"camunda:candidateUsers="deputy,clerk""#, true),
        (r#"camunda:candidateGroups="legal,财务""#, true),
        ("", false),
        (deputys, false),
        (r#"camunda:assignee="sales""#, false),
        (r#"camunda:candidateUsers="sales,Clerk" camunda:candidateGroups="clerk""#, false),
    ] {
        cluster.deploy(&model("order", &[&format!(r#"<userTask id="approve" {people}/>"#)])).await;
        let order = cluster.start_instance("order", json!({})).await;
        let path = completion(&cluster, &order).await;
        assert_eq!(clerk.list("/tasks").await.len(), usize::from(is_own), "{people}");
        assert!(clerk.list("/tasks?assignee=deputy").await.is_empty());
        for path in [path.trim_end_matches("/complete"), &format!("/instances/{order}")] {
            assert_eq!(clerk.try_get(path).await.status, if is_own { 200 } else { 404 }, "{people}");
        }
        assert_eq!(clerk.try_post(&path, json!({})).await.status == 200, is_own, "{people}");
        assert_eq!(instance(&cluster, &order).await["state"] == "completed", is_own, "{people}");
        assert_eq!(clerk.try_get(&format!("/instances/{order}")).await.status, 404);
    }
}

#[tokio::test]
async fn a_task_in_a_called_instance_shows_its_user_nothing_of_the_caller() {
    let cluster =
        Cluster::with_model(&model("inner", &[r#"<userTask id="approve" camunda:assignee="clerk"/>"#])).await;
    cluster.deploy(&model("outer", &[r#"<callActivity id="call" calledElement="inner"/>"#])).await;
    let outer = json!({ "key": "outer", "variables": { "salary": 1 } });
    let next = format!("/instances/{}/next", id(&cluster.post("/instances?wait=10m", outer).await));
    let deputy = cluster.member("default", "deputy", "task-user").await;
    assert_problem(&deputy.try_post(&next, json!({})).await, 403, "not_your_task", "");
    let clerk = cluster.member("default", "clerk", "task-user").await;
    let answer = clerk.post(&next, json!({ "taskId": id(&clerk.list("/tasks").await[0]) })).await;
    assert_eq!(answer["variables"], json!({}), "{answer}");
}

#[tokio::test]
async fn of_candidates_who_race_with_next_all_but_one_get_a_conflict() {
    let review = r#"<userTask id="review" camunda:candidateGroups="legal"/>"#;
    let cluster = Cluster::with_model(&model("order", &[review, APPROVE])).await;
    let next = format!("/instances/{}/next", cluster.start_instance("order", json!({})).await);
    let race = async |user: usize| {
        let token = json!({ "user": format!("clerk-{user}"), "role": "task-user", "groups": ["legal"] });
        cluster.issue(token).await.try_post(&next, json!({})).await.status
    };
    let mut statuses = futures_util::future::join_all((0..4).map(race)).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409]);
}
