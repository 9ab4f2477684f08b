//! Claiming, delegating and countersigning.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn of_those_who_claim_or_complete_at_once_one_wins() {
    let cluster = Cluster::start().await;
    let other = cluster.another_dispatcher().await;
    cluster.deploy(&model("order", &[APPROVE, r#"<userTask id="pay"/>"#])).await;
    let path = completion(&cluster, &cluster.start_instance("order", json!({})).await).await;
    for (path, code) in [(path.replace("complete", "claim"), "already_claimed"), (path, "not_open")] {
        let apis: [&Api; 2] = [&cluster, &other.api];
        let tries = (0..8).map(|n| apis[n % 2].try_post(&path, json!({ "user": format!("clerk-{n}") })));
        let (won, lost): (Vec<_>, Vec<_>) =
            join_all(tries).await.into_iter().partition(|it| it.status == 200);
        assert_eq!(won.len(), 1);
        lost.iter().for_each(|reply| assert_problem(reply, 409, code, ""));
    }
}

#[tokio::test]
async fn tasks_and_signers_change_hands_from_the_command_line() {
    let sign = r#"<userTask id="sign" camunda:assignee="${signer}">
        <multiInstanceLoopCharacteristics camunda:collection="signers" camunda:elementVariable="signer"/></userTask>"#;
    let cluster = Cluster::with_model(&model("order", &[sign])).await;
    let order = cluster.start_instance("order", json!({ "signers": ["buyer", "seller"] })).await;
    let run = |arguments: &[&str]| cluster.command(arguments);
    run(&["add-signer", &order, "notary"]).succeeds();
    run(&["remove-signer", &order, "seller"]).succeeds();
    let tasks = cluster.list("/tasks").await;
    assert_eq!(each(&tasks, "assignee"), json!(["buyer", "notary"]));
    assert!(run(&["next", &order]).fails().contains("notary"));

    let task = id(&tasks[0]);
    assert_eq!(run(&["unclaim", &task]).json()["assignee"], Value::Null);
    assert_eq!(run(&["claim", &task, "--user=clerk"]).json()["assignee"], "clerk");
    assert_eq!(run(&["assign", &task, "buyer"]).json()["assignee"], "buyer");
    let lent = run(&["delegate", &task, "deputy"]).json();
    assert_eq!([&lent["assignee"], &lent["owner"], &lent["delegation"]], ["deputy", "buyer", "pending"]);
    run(&["comment", &task, "checked", "--user=deputy"]).succeeds();
    assert_eq!(run(&["resolve", &task, "fine=true"]).json()["assignee"], "buyer");
    assert_eq!(cluster.list(&format!("/instances/{order}/comments")).await[0]["taskId"], task);
    run(&["next", &order, "--user=buyer"]).succeeds();
    let done = run(&["next", &order]).json();
    assert_eq!((&done["state"], &done["variables"]["fine"]), (&json!("completed"), &json!(true)));
}
