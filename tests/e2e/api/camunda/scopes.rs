//! Which scope or instance a message's variables and a mapping's `execution` mean.

use super::*;

fn with_text(text: &str) -> Value {
    json!({ "messageName": "first", "processVariablesToTriggeredScope": { "text": { "value": text } } })
}

async fn cluster_beside_task(elements: &str) -> (Cluster, Engine, String) {
    let order = model("order", &[APPROVE]).replace("</process>", &format!("{elements}</process>"));
    let cluster = Cluster::with_model(&order).await;
    let engine = Engine::of(&cluster);
    let instance = engine.start("order", json!({})).await;
    (cluster, engine, instance)
}

#[tokio::test]
async fn each_message_keeps_its_variables_in_the_event_subprocess_that_it_starts() {
    let handler = format!(
        r#"<subProcess id="notes" triggeredByEvent="true"><startEvent id="in" isInterrupting="false">{}</startEvent>
        <sequenceFlow id="on" sourceRef="in" targetRef="read"/><userTask id="read"/></subProcess>"#,
        event("message", "first")
    );
    let (_cluster, engine, instance) = cluster_beside_task(&handler).await;
    for text in ["one", "two"] {
        engine.post("/message", with_text(text)).await;
    }
    let mut seen = Vec::new();
    for task in engine.get("/task?sortBy=created&sortOrder=asc").await.as_array().unwrap() {
        seen.push(engine.get(&format!("/task/{}/variables", id(task))).await["text"]["value"].clone());
    }
    assert_eq!(json!(seen), json!([null, "one", "two"]));
    assert_eq!(engine.get(&format!("/process-instance/{instance}/variables")).await, json!({}));
}

#[tokio::test]
async fn a_boundary_event_takes_variables_for_its_scope_only_if_it_interrupts() {
    let boundary = |interrupts: bool| {
        format!(
            r#"<boundaryEvent id="told" attachedToRef="approve" cancelActivity="{interrupts}">{}</boundaryEvent>
            <sequenceFlow id="on" sourceRef="told" targetRef="read"/><userTask id="read"/>"#,
            event("message", "first")
        )
    };
    let (cluster, engine, instance) = cluster_beside_task(&boundary(true)).await;
    engine.post("/message", with_text("one")).await;
    assert_eq!(super::super::instance(&cluster, &instance).await["variables"], json!({ "text": "one" }));

    let (_cluster, engine, _) = cluster_beside_task(&boundary(false)).await;
    assert_error(&engine.try_post("/message", with_text("one")).await, 400, "no scope of its own");
}

#[tokio::test]
async fn a_model_sees_the_definition_ids_that_clients_see() {
    let own = r#"<serviceTask id="own" camunda:expression="${execution.processDefinitionId}" camunda:resultVariable="own"/>"#;
    let call = r#"<callActivity id="call" calledElement="child"><extensionElements>
        <camunda:out sourceExpression="${execution.processDefinitionId}" target="called"/></extensionElements></callActivity>"#;
    let (cluster, engine) = cluster_with(&[APPROVE]).await;
    cluster.deploy(&model("child", &[r#"<task id="pass"/>"#])).await;
    cluster.deploy(&model("order", &[own, call])).await;
    let variables = &cluster.completed(&engine.start("order", json!({})).await).await["variables"];
    for (name, key) in [("own", "order"), ("called", "child")] {
        assert_eq!(variables[name], engine.get(&format!("/process-definition/key/{key}")).await["id"]);
    }
}
