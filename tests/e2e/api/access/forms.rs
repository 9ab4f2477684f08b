//! What a task user may set, and what they are shown.

use super::*;

const FORM: &str = r#"<userTask id="enter" camunda:assignee="clerk"><extensionElements>
    <camunda:formProperty id="amount" type="long" writable="false"/>
    <camunda:formProperty id="days" type="long" default="3"/>
    <camunda:formProperty id="rating" readable="false" default="${rating}"/>
    </extensionElements></userTask>"#;
const PLAIN: &str = r#"<userTask id="enter" camunda:assignee="clerk"/>"#;
const MANAGERS: &str = r#"<userTask id="approve" camunda:assignee="${manager}"/>"#;

/// With an instance of the last process, which has come to the clerk's task.
async fn clerk_at(processes: &[(&str, &[&str])]) -> (Cluster, Api, Value) {
    let cluster = Cluster::start().await;
    for (key, elements) in processes {
        cluster.deploy(&model(key, elements)).await;
    }
    let variables = json!({ "amount": 500, "manager": "boss", "rating": "doubtful", "item": "printer" });
    let start = json!({ "key": processes.last().unwrap().0, "businessKey": "PO-17", "variables": variables });
    cluster.post("/instances?wait=10m", start).await;
    let clerk = cluster.member("default", "clerk", "task-user").await;
    let task = clerk.list("/tasks").await.remove(0);
    (cluster, clerk, task)
}

fn instance_path(task: &Value) -> String {
    format!("/instances/{}", task["instanceId"].as_str().unwrap())
}

fn call(mappings: &str) -> String {
    format!(
        r#"<callActivity id="call" calledElement="inner"><extensionElements>{mappings}</extensionElements></callActivity>"#
    )
}

/// By each route that takes variables.
async fn assert_not_writable(clerk: &Api, task: &Value, name: &str) {
    let (plain, typed) = (json!({ name: "clerk" }), json!({ name: { "value": "clerk" } }));
    let of_task = |verb| format!("/tasks/{}/{verb}", id(task));
    for path in [of_task("complete"), of_task("claim"), of_task("unclaim"), instance_path(task) + "/next"] {
        let refused = clerk.try_post(&path, json!({ "variables": plain })).await;
        assert_problem(&refused, 403, "not_writable", name);
    }
    let delegation = json!({ "assignee": "clerk", "variables": plain });
    assert_problem(&clerk.try_post(&of_task("delegate"), delegation).await, 403, "not_writable", name);
    clerk.post(&of_task("delegate"), json!({ "assignee": "clerk" })).await;
    let through_camunda = async |verb| {
        let path = format!("/../engine-rest/task/{}/{verb}", id(task));
        clerk.try_post(&path, json!({ "variables": typed })).await.body["weirCode"].clone()
    };
    assert_eq!(through_camunda("resolve").await, "not_writable");
    clerk.post(&of_task("resolve"), json!({})).await;
    assert_eq!(through_camunda("complete").await, "not_writable");
}

#[tokio::test]
async fn a_task_user_sets_only_the_writable_fields() {
    let (cluster, clerk, task) = clerk_at(&[("order", &[FORM, MANAGERS])]).await;
    for name in ["amount", "manager"] {
        assert_not_writable(&clerk, &task, name).await;
    }
    let next = instance_path(&task) + "/next";
    let misfit = clerk.try_post(&next, json!({ "variables": { "days": "many" } })).await;
    assert_problem(&misfit, 422, "invalid_request", "`days`: expected a whole number");
    clerk.post(&next, json!({ "variables": { "amount": 500 } })).await;
    assert_eq!(cluster.get(&instance_path(&task)).await["variables"]["days"], 3);
    assert_eq!(cluster.list("/tasks").await[0]["assignee"], "boss");
}

#[tokio::test]
async fn without_fields_a_task_user_cannot_choose_who_approves_in_any_process_of_the_tree() {
    let passed_down =
        call(r#"<camunda:in source="manager" target="head"/><camunda:in source="amount" target="amount"/>"#);
    let heads = r#"<userTask id="approve" camunda:assignee="${head}"/>"#;
    let both_ways = call(r#"<camunda:in variables="all"/><camunda:out variables="all"/>"#);
    let only_back = call(r#"<camunda:out variables="all"/>"#);
    let trees: [&[(&str, &[&str])]; 4] = [
        &[("order", &[PLAIN, MANAGERS])],
        &[("inner", &[heads]), ("order", &[PLAIN, &passed_down])],
        &[("inner", &[PLAIN]), ("order", &[&both_ways, MANAGERS])],
        &[("inner", &[PLAIN]), ("order", &[&only_back, MANAGERS])],
    ];
    for processes in trees {
        let (cluster, clerk, task) = clerk_at(processes).await;
        assert_not_writable(&clerk, &task, "manager").await;
        clerk.post(&(instance_path(&task) + "/next"), json!({ "variables": { "amount": 600 } })).await;
        cluster.until("/tasks", |tasks| tasks["items"][0]["assignee"] == "boss").await;
    }
}

#[tokio::test]
async fn a_field_that_is_not_readable_is_neither_shown_nor_found() {
    let (cluster, clerk, task) = clerk_at(&[("order", &[FORM, MANAGERS])]).await;
    let (task_path, camunda) = (format!("/tasks/{}", id(&task)), "/../engine-rest");
    let instance = task["instanceId"].as_str().unwrap();
    for path in [
        "/tasks".to_owned(),
        task_path.clone(),
        format!("{task_path}/variables"),
        instance_path(&task),
        format!("{camunda}/task/{}/variables", id(&task)),
        format!("{camunda}/process-instance/{instance}/variables"),
    ] {
        let shown = clerk.get(&path).await.to_string();
        assert!(shown.contains("amount") && !shown.contains("doubtful"), "{path}: {shown}");
        assert!(cluster.get(&path).await.to_string().contains("doubtful"), "{path}");
    }
    let hidden = clerk.try_get(&format!("{camunda}/process-instance/{instance}/variables/rating")).await;
    assert_eq!(hidden.status, 404);
    for (reader, keyword, found) in [(&clerk, "doub", 0), (&clerk, "print", 1), (&*cluster, "doub print", 1)]
    {
        assert_eq!(reader.list(&format!("/tasks?q={keyword}")).await.len(), found, "{keyword}");
    }
    for verb in ["claim", "complete"] {
        let answer = clerk.post(&format!("{task_path}/{verb}"), json!({})).await.to_string();
        assert!(answer.contains("amount") && !answer.contains("doubtful"), "{verb}: {answer}");
    }
}

#[tokio::test]
async fn a_task_user_who_has_lost_their_task_reads_nothing_that_came_later() {
    let decide = r#"<serviceTask id="decide" camunda:expression="secret" camunda:resultVariable="outcome"/>"#;
    let pause = models::pause("pause", "PT0.1S");
    let (cluster, clerk, task) = clerk_at(&[("order", &[PLAIN, &pause, decide, MANAGERS])]).await;
    let (path, body) =
        (format!("/tasks/{}/complete?wait=10m", id(&task)), json!({ "variables": { "note": "ok" } }));
    let answer = post_once(&clerk, &path, "once", &body).await.body;
    assert_eq!(answer["active"], json!(["approve"]));
    assert_eq!([&answer["variables"]["note"], &answer["variables"]["item"]], ["ok", "printer"]);
    assert_eq!(cluster.get(&instance_path(&task)).await["variables"]["outcome"], "secret");

    let repeat = post_once(&clerk, &path, "once", &body).await;
    assert_eq!((repeat.status, &repeat.body["variables"]), (200, &json!({})));
    let preview = clerk.post(&(instance_path(&task) + "/withdraw"), json!({ "dryRun": true })).await;
    assert!(!format!("{answer}{preview}").contains("secret"), "{answer} {preview}");
    for (reader, keyword, found) in [(&clerk, "sec", 0), (&clerk, "po-1 ENT", 1), (&*cluster, "sec", 1)] {
        assert_eq!(reader.list(&format!("/history?user=clerk&q={keyword}")).await.len(), found, "{keyword}");
    }
}

#[tokio::test]
async fn a_repeated_handover_shows_nothing_of_a_task_that_is_anothers_now() {
    let (cluster, clerk, task) = clerk_at(&[("order", &[PLAIN, MANAGERS])]).await;
    let (path, to_deputy) = (format!("/tasks/{}/delegate", id(&task)), json!({ "assignee": "deputy" }));
    assert_eq!(post_once(&clerk, &path, "once", &to_deputy).await.body["assignee"], "deputy");
    cluster.post(&format!("/tasks/{}/assign", id(&task)), json!({ "assignee": "auditor" })).await;
    let repeat = post_once(&clerk, &path, "once", &to_deputy).await;
    assert_eq!((repeat.status, repeat.body), (200, Value::Null));
}
