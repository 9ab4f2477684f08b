//! The commands that call the API.

use serde_json::json;
use weir_tests::{Cluster, Printed, id, models, weir};

const ORDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/order.bpmn");

#[tokio::test]
async fn an_order_is_driven_from_deployment_to_its_end() {
    let cluster = Cluster::start().await;
    let run = |arguments: &[&str]| cluster.command(arguments);
    assert!(run(&["deploy", ORDER]).succeeds().contains("\norder  1 "));
    assert_eq!(run(&["definitions", "--key=order"]).json()["items"][0]["name"], "Order");

    let start = ["start", "order", "amount=5000.10", "--business-key=订单 #1&", "--idempotency-key=once"];
    let instance = id(&run(&start).json());
    assert_eq!(id(&run(&start).json()), instance);
    assert_eq!(id(&run(&["instances", "--business-key=订单 #1&"]).json()["items"][0]), instance);
    assert!(run(&["jobs", "--type=weir.sleep"]).succeeds().contains("weir.sleep  ready"));

    let _worker = cluster.worker("a", &[]).await;
    let shown = run(&["show", &instance, "--wait=3m"]).succeeds();
    assert!(shown.contains("Waits at      approve") && shown.contains("amount = 5000.10"), "{shown}");
    let task = id(&run(&["tasks", "--candidate-group=managers"]).json()["items"][0]);
    run(&["complete", &task, "--user=manager"]).succeeds();
    assert!(run(&["complete", &task]).fails().contains("not_open"));

    let incident = run(&["incidents", "--instance", &instance]).json()["items"][0].clone();
    assert_eq!(incident["elementId"], "decided");
    run(&["set", &instance, "approved=true"]).succeeds();
    assert_eq!(run(&["retry", &id(&incident), "--wait=3m"]).json()["state"], "completed");
    let history = run(&["history", &instance]).succeeds();
    let is_approval = |line: &str| line.starts_with("approve") && line.contains(" manager ");
    assert!(history.lines().any(is_approval), "{history}");
}

#[tokio::test]
async fn messages_signals_and_finish_reach_their_instances() {
    let cluster = Cluster::start().await;
    let run = |arguments: &[&str]| cluster.command(arguments);
    let waits = [
        r#"<intermediateCatchEvent id="paid"><messageEventDefinition messageRef="m"/></intermediateCatchEvent>"#,
        r#"<intermediateCatchEvent id="go"><signalEventDefinition signalRef="s"/></intermediateCatchEvent>"#,
        r#"<userTask id="last"/>"#,
    ];
    let events = r#"<message id="m" name="paid"/><signal id="s" name="go"/><process "#;
    cluster.deploy(&models::chain("p", &waits).replace("<process ", events)).await;
    let instance = id(&run(&["start", "p", "number=7"]).json());

    assert!(run(&["message", "paid", "--correlate=number=8"]).succeeds().contains("held"));
    assert!(run(&["message", "paid", "sum=3", "--correlate=number=7"]).succeeds().contains(&instance));
    run(&["signal", "go", "by=signal"]).succeeds();
    cluster.until(&format!("/instances/{instance}"), |seen| seen["active"] == json!(["last"])).await;
    let finished = run(&["finish", &instance, "--reason=withdrawn"]).json();
    assert_eq!(finished["state"], "cancelled");
    assert_eq!(finished["variables"], json!({ "number": 7, "sum": 3, "by": "signal" }));
}

#[tokio::test]
async fn an_operator_drains_a_node_and_changes_the_strategy() {
    let cluster = Cluster::start().await;
    let run = |arguments: &[&str]| cluster.command(arguments);
    let _worker = cluster.worker("a", &[]).await;
    assert!(run(&["drain", "a"]).succeeds().replace(' ', "").contains("\nadrain"));
    assert_eq!(run(&["drain", "a", "--undo"]).json()["state"], "active");
    assert!(run(&["nodes"]).succeeds().replace(' ', "").contains("\naactive"));
    assert!(run(&["drain", "a/b?"]).fails().contains("a/b?"));

    run(&["balancing", "hash", "--low-load=0.25"]).succeeds();
    let settings = run(&["balancing"]).json();
    assert_eq!((&settings["strategy"], &settings["lowLoad"]), (&json!("hash"), &json!(0.25)));
    assert!(run(&["balancing", "best"]).fails().contains("round-robin"));
}

#[tokio::test]
async fn lists_follow_pages_and_stored_text_cannot_drive_the_terminal() {
    let cluster = Cluster::with_model(&models::chain("p", &[r#"<userTask id="t"/>"#])).await;
    let text = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}";
    let instance =
        id(&cluster.command(&["start", "p", &format!("{text}={text}"), "--business-key", text]).json());
    for arguments in [&["show", &instance][..], &["instances"], &["instances", "--json"]] {
        let output = cluster.command(arguments).succeeds();
        let unsafe_characters = ['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}'];
        assert!(output.contains("title") && !output.contains(unsafe_characters), "{output:?}");
    }
    assert_eq!(cluster.command(&["show", &instance]).json()["variables"], json!({ text: text }));

    cluster.start_batch("p", vec![json!({}); 1_000]).await;
    assert_eq!(cluster.command(&["tasks", "--limit=5000"]).succeeds().lines().count(), 1 + 1_001);
    assert_eq!(cluster.command(&["tasks", "--limit=3"]).succeeds().lines().count(), 1 + 3);
}

#[tokio::test]
async fn failures_name_their_cause() {
    let mut cluster = Cluster::start().await;
    let folder = tempfile::tempdir().unwrap();
    let model =
        models::process("p", "<startEvent id='s'/>\n<sequenceFlow id='f' sourceRef='s' targetRef='gone'/>");
    std::fs::write(folder.path().join("broken.bpmn"), model).unwrap();
    let error = cluster.command(&["deploy", ORDER, "broken.bpmn"]).current_dir(folder.path()).fails();
    assert!(error.contains("broken.bpmn:4:") && error.contains("gone"), "{error}");
    assert!(cluster.command(&["start", "order"]).fails().contains("unknown_definition"));
    assert!(cluster.command(&["nodes", "--token=wrong"]).fails().contains("token"));

    // The local cluster's admin token goes to no other dispatcher.
    std::fs::write(folder.path().join("url"), format!("{}/another", cluster.url)).unwrap();
    std::fs::write(folder.path().join("admin-token"), &cluster.token).unwrap();
    let error = weir(&["nodes", "--url", &cluster.url]).env("WEIR_DATA", folder.path()).fails();
    assert!(error.contains("there is no token"), "{error}");

    cluster.dispatcher.process.kill();
    assert!(cluster.command(&["nodes"]).fails().contains(&format!("no answer from {}", cluster.url)));
}
