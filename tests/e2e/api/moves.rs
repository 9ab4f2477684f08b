//! `next`, rollback, jump and withdrawal.

use super::*;

const THREE: [&str; 3] =
    [r#"<userTask id="draft"/>"#, r#"<userTask id="review"/>"#, r#"<userTask id="pay"/>"#];

#[tokio::test]
async fn history_keeps_what_was_rolled_back_and_tells_who_did_it_and_why() {
    let (cluster, order) = with_order(&THREE).await;
    let route = |verb| format!("/instances/{order}/{verb}");
    assert_problem(&cluster.try_post(&route("rollback"), json!({})).await, 409, "illegal_move", "`draft`");
    cluster.post(&route("next"), json!({ "variables": { "n": 1 } })).await;

    let targets = cluster.get(&route("targets")).await;
    let task = id(&cluster.list("/tasks").await[0]);
    let back =
        json!({ "from": "review", "taskId": task, "steps": 1, "opens": ["draft"], "cancels": ["review"] });
    assert_eq!(targets["rollback"], json!([back]));
    assert_eq!(each(targets["jump"].as_array().unwrap(), "to"), json!(["draft", "review", "pay"]));
    let dry = cluster.post(&route("rollback"), json!({ "dryRun": true })).await;
    assert_eq!((&dry["active"], &dry["variables"]), (&json!(["review"]), &json!({ "n": 1 })));
    assert_eq!(dry["dryRun"], json!({ "cancels": ["review"], "opens": ["draft"] }));

    let body = json!({ "user": "editor", "comment": "标题不对" });
    for _ in 0..2 {
        let repeat = post_once(&cluster, &route("rollback"), "once", &body).await;
        assert_eq!(repeat.body["active"], json!(["draft"]));
    }
    let history = cluster.history(&order).await;
    assert_eq!(each(&history, "state"), json!(["completed", "completed", "cancelled", "active"]));
    assert_eq!(each(&history, "rolledBack"), json!([false, true, false, false]));
    assert_eq!(history[2]["move"], json!({ "type": "rollback", "user": "editor", "comment": "标题不对" }));
    assert_eq!(each(&cluster.list(&route("comments")).await, "user"), json!(["editor"]));
    let refused = cluster.try_post(&route("jump"), json!({ "to": "x" })).await;
    assert_problem(&refused, 422, "invalid_request", "`x`");
}

#[tokio::test]
async fn targets_tell_the_iterations_of_a_subprocess_apart_by_their_tasks() {
    let twice = "<multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics>";
    let cluster = Cluster::start().await;
    for (key, inner_loop) in [("plain", ""), ("countersigned", twice)] {
        let each_line = format!(
            r#"<subProcess id="lines">{twice}<startEvent id="begin"/><userTask id="check">{inner_loop}</userTask>
            <userTask id="pack"/><sequenceFlow id="a" sourceRef="begin" targetRef="check"/>
            <sequenceFlow id="b" sourceRef="check" targetRef="pack"/></subProcess>"#
        );
        cluster.deploy(&model(key, &[&each_line])).await;
        let order = cluster.start_instance(key, json!({})).await;
        let targets = cluster.get(&format!("/instances/{order}/targets")).await;
        let jumps: Vec<_> =
            targets["jump"].as_array().unwrap().iter().filter(|it| it["to"] == "pack").collect();
        assert_eq!(jumps.len(), 2);
        let mut moved = Value::Null;
        for jump in jumps {
            let body = json!({ "to": "pack", "taskId": jump["taskId"] });
            moved = cluster.post(&format!("/instances/{order}/jump"), body).await;
        }
        assert_eq!(moved["active"], json!(["pack", "pack"]));
    }
}

#[tokio::test]
async fn next_reaches_the_tasks_of_called_instances_and_lists_the_choices() {
    let twice = r#"<userTask id="sign"><multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality>
        </multiInstanceLoopCharacteristics></userTask>"#;
    let cluster = Cluster::with_model(&model("inner", &[twice])).await;
    cluster.deploy(&model("outer", &[r#"<callActivity id="call" calledElement="inner"/>"#])).await;
    let outer = id(&cluster.post("/instances?wait=10m", json!({ "key": "outer" })).await);
    let next = format!("/instances/{outer}/next");
    let refusal = cluster.try_post(&next, json!({})).await;
    assert_problem(&refusal, 409, "ambiguous_task", "choices");
    cluster.post(&next, json!({ "taskId": refusal.body["choices"][1]["taskId"] })).await;
    assert_eq!(id(&cluster.post(&next, json!({})).await), outer);
    cluster.completed(&outer).await;
}

#[tokio::test]
async fn an_instance_is_moved_from_the_command_line() {
    let (cluster, order) = with_order(&THREE).await;
    let run = |verb: &str, rest: &[&str]| cluster.command(&[&[verb, order.as_str()], rest].concat());
    assert_eq!(run("next", &["n=1", "--user=clerk"]).json()["active"], json!(["review"]));
    assert_eq!(run("withdraw", &["--user=clerk"]).json()["active"], json!(["draft"]));
    assert_eq!(cluster.history(&order).await[1]["move"]["type"], "withdraw");
    assert!(run("jump", &["pay", "--dry-run"]).succeeds().contains("Would open    pay"));
    run("jump", &["pay", "--from=draft", "--comment=urgent"]).succeeds();
    assert!(run("targets", &[]).succeeds().contains("ROLL BACK FROM"));
    assert_eq!(run("suspend", &[]).json()["state"], "suspended");
    assert!(run("rollback", &[]).fails().contains("instance_suspended"));
    run("resume", &[]).succeeds();
    assert_eq!(run("rollback", &[]).json()["active"], json!(["draft"]));
    assert!(run("comments", &[]).succeeds().contains("urgent"));
    run("finish", &["--reason=ordered twice"]).succeeds();
    assert_eq!(cluster.history(&order).await.pop().unwrap()["move"]["comment"], "ordered twice");
}
