use reqwest::multipart::{Form, Part};

use super::*;

async fn deploy(
    engine: &Engine,
    settings: &[(&'static str, &'static str)],
    files: &[(&'static str, &str)],
) -> Reply {
    let form = settings.iter().fold(Form::new(), |form, (name, value)| form.text(*name, *value));
    let form = files
        .iter()
        .fold(form, |form, (name, text)| form.part("any", Part::text(text.to_string()).file_name(*name)));
    Reply::to(engine.request(Method::POST, "/deployment/create").multipart(form)).await
}

#[tokio::test]
async fn the_modeler_connects_deploys_and_starts() {
    let cluster = Cluster::start().await;
    let engine = Engine::of(&cluster);
    assert_eq!(engine.get("//deployment/?maxResults=0").await, json!([]));
    assert_eq!(engine.get("/engine/default/version").await, json!({ "version": "7.24.0" }));
    let order = model("order", &[APPROVE]);
    let files = [("order.bpmn", &*order), ("approve.form", "{}")];
    let modeler = [
        ("deployment-name", "order"),
        ("deployment-source", "Camunda Modeler"),
        ("enable-duplicate-filtering", "true"),
    ];
    let first = success(deploy(&engine, &modeler, &files).await);
    assert_eq!(first["deployedProcessDefinitions"]["order:1:1"]["resource"], "order.bpmn", "{first:#}");
    let again = success(deploy(&engine, &modeler, &files).await);
    assert_eq!(json!([again["id"], again["deployedProcessDefinitions"]]), json!([first["id"], null]));
    let unfiltered = success(deploy(&engine, &[("enable-duplicate-filtering", "False")], &files).await);
    assert_eq!(unfiltered["deployedProcessDefinitions"]["order:2:2"]["version"], 2);

    let start = json!({ "businessKey": "", "variables": null, "withVariablesInReturn": null });
    let started = engine.post("/process-definition/order:1:1/start", start).await;
    assert_fields(&started, json!({ "definitionId": "order:1:1", "businessKey": null, "ended": false }));
    assert!(started.get("variables").is_none());
    for unknown in ["key/gone", "order:2:1", "3"] {
        let reply = engine.try_post(&format!("/process-definition/{unknown}/start"), json!({})).await;
        assert_eq!(reply.status, 404);
    }
    assert_eq!(engine.each("/deployment?source=Camunda+Modeler", "name").await, json!(["order"]));
    let older = "/process-definition?keyLike=o%25&sortBy=version&sortOrder=desc&firstResult=1";
    assert_eq!(engine.each(older, "version").await, json!([1]));
    assert_eq!(engine.each("/process-definition?latestVersion=true", "version").await, json!([2]));
    assert_eq!(engine.get("/process-definition/key/order/xml").await["bpmn20Xml"], order);

    let broken = deploy(&engine, &[], &[("bad.bpmn", &order.replace("userTask", "complexGateway"))]).await;
    assert_error(&broken, 400, "ENGINE-09005 Could not parse BPMN process.");
    assert_eq!(broken.body["details"]["bad.bpmn"]["errors"][0]["mainElementId"], "approve");
    assert_error(&deploy(&engine, &[], &[files[0], ("rates.dmn", "")]).await, 400, "rates.dmn");
    assert_error(&deploy(&engine, &[("tenant-id", "acme")], &files).await, 403, "acme");
}

#[tokio::test]
async fn instances_and_tasks_are_listed_claimed_completed_and_deleted() {
    let approve = r#"<userTask id="approve" name="Approve" camunda:candidateGroups="legal"/>"#;
    let (cluster, engine) = cluster_with(&[approve]).await;
    let mut orders = Vec::new();
    for name in ["a", "b", "c"] {
        let start = json!({ "businessKey": name, "variables": { "name": { "value": name } } });
        orders.push(engine.start("order", start).await);
    }
    let keys = async |query: &str| engine.each(&format!("/process-instance?{query}"), "businessKey").await;
    let found = keys("processDefinitionKey=order&variables=name_gt_a,name_neq_c&suspended=false").await;
    assert_eq!(found, json!(["b"]));
    assert_eq!(keys("firstResult=1&maxResults=1").await, json!(["b"]));
    assert_eq!(keys("tenantIdIn=acme").await, json!([]));
    let refused = engine.try_post("/process-instance", json!({ "processInstanceIds": [] })).await;
    assert_error(&refused, 400, "at least one");

    let query = json!({ "candidateGroups": ["legal", "sales"], "nameLike": "APP%", "sorting": [{ "sortBy": "created", "sortOrder": "asc" }] });
    let tasks = engine.post("/task", query).await;
    assert_eq!(each(tasks.as_array().unwrap(), "processInstanceId"), json!(orders));
    assert_eq!(engine.get("/task/count?name=aPPROVE&withCandidateUsers=False").await["count"], 3);
    assert_eq!(engine.get("/task/count?nameNotEqual=aPPROVE").await["count"], 0);
    let task = format!("/task/{}", id(&tasks[0]));
    engine.post(&format!("{task}/claim"), json!({ "userId": "clerk" })).await;
    let taken = engine.try_post(&format!("{task}/claim"), json!({ "userId": "deputy" })).await;
    assert_eq!((taken.status, &taken.body["type"]), (500, &json!("TaskAlreadyClaimedException")));
    assert_eq!(engine.get(&task).await["assignee"], "clerk");
    assert_eq!(engine.get("/task/count?candidateGroup=legal").await["count"], 2);
    assert_eq!(engine.get("/task/count?candidateGroup=legal&includeAssignedTasks=true").await["count"], 3);
    assert_eq!(engine.get(&format!("{task}/variables")).await["name"]["value"], "a");
    let completion = json!({ "variables": { "ok": { "value": true } }, "withVariablesInReturn": true });
    assert_eq!(engine.post(&format!("{task}/complete"), completion).await["ok"]["type"], "Boolean");
    assert_eq!(engine.try_post(&format!("{task}/complete"), json!({})).await.status, 404);

    let second = format!("/process-instance/{}", orders[1]);
    assert_eq!(engine.get(&second).await["businessKey"], "b");
    for (query, status) in [("", 204), ("", 404), ("?failIfNotExists=false", 204)] {
        assert_eq!(engine.call(Method::DELETE, &format!("{second}{query}"), json!({})).await.status, status);
    }
    assert_eq!(instance(&cluster, &orders[1]).await["state"], "cancelled");
    assert_error(&engine.try_get(&second).await, 404, "ended");
    assert_eq!(keys("").await, json!(["c"]));
}

#[tokio::test]
async fn messages_are_correlated_by_camundas_rules() {
    let mapped = r#"<extensionElements><camunda:inputOutput><camunda:inputParameter name="line">${n}</camunda:inputParameter>
        <camunda:outputParameter name="heard">${said}</camunda:outputParameter></camunda:inputOutput></extensionElements>"#;
    let wait = catch("wait", &format!("{mapped}{}", event("message", "first")));
    let (cluster, engine) = cluster_with(&[&wait, &catch("last", &event("signal", "first"))]).await;
    let send = async |mut message: Value| {
        message["messageName"] = json!("first");
        message["processVariablesLocal"] = json!({ "said": { "value": "hi" } });
        engine.try_post("/message", message).await
    };
    assert_error(&send(json!({})).await, 400, "No process definition or execution matches");
    assert_eq!(success(send(json!({ "all": true, "resultEnabled": true })).await), json!([]));
    let mut orders = Vec::new();
    for n in 0..5 {
        orders.push(engine.start("order", json!({ "variables": { "n": { "value": n } } })).await);
    }
    assert_error(&send(json!({ "withoutTenantId": true })).await, 400, "5 executions");
    let by_key = json!({ "correlationKeys": { "n": { "value": "0", "type": "Long" } } });
    assert_eq!(send(by_key).await.status, 204);
    assert_eq!(instance(&cluster, &orders[0]).await["variables"], json!({ "n": 0, "heard": "hi" }));
    let local = json!({ "localCorrelationKeys": { "line": { "value": 1 } }, "resultEnabled": true, "variablesInResultEnabled": true });
    let result = success(send(local).await)[0].take();
    let seen = json!([result["execution"]["processInstanceId"], result["variables"]["heard"]["value"]]);
    assert_eq!(seen, json!([orders[1], "hi"]));

    cluster.act(&orders[2], "suspend").await;
    cluster.deploy(&started_by("spare", &event("message", "first"))).await;
    let kinds = async |message| each(success(send(message).await).as_array().unwrap(), "resultType");
    let suspended = kinds(json!({ "processInstanceId": orders[2], "resultEnabled": true })).await;
    assert_eq!(suspended, json!(["ProcessDefinition"]));
    let to_all = kinds(json!({ "all": true, "resultEnabled": true })).await;
    assert_eq!(to_all, json!(["Execution", "Execution", "ProcessDefinition"]));
    engine.post("/signal", json!({ "name": "first", "variables": { "s": { "value": 1 } } })).await;
    assert_eq!(cluster.completed(&orders[4]).await["variables"]["s"], 1);
}

#[tokio::test]
async fn a_message_is_repeated_safely_and_says_how_far_it_got() {
    let (cluster, engine) = cluster_with(&[&catch("wait", &event("message", "first"))]).await;
    let keyed = async |key: &str, message: &Value| {
        Reply::to(engine.request(Method::POST, "/message").header("Idempotency-Key", key).json(message)).await
    };
    let message = json!({ "messageName": "first", "resultEnabled": true });
    let order = engine.start("order", json!({})).await;
    let first = success(keyed("one", &message).await);
    assert_eq!(first[0]["execution"]["id"], order);
    assert_eq!(success(keyed("one", &message).await), first);
    engine.start("order", json!({})).await;
    assert_eq!(success(keyed("one", &message).await), first);

    engine.start("order", json!({ "variables": { "x": { "value": 1 } } })).await;
    let variables = json!({ "x": { "value": 2, "valueInfo": { "transient": true } } });
    let to_all = json!({ "messageName": "first", "all": true, "processVariables": variables });
    assert_error(&keyed("two", &to_all).await, 400, "Idempotency-Key");
    assert_error(&engine.try_post("/message", to_all.clone()).await, 503, "reached 1 of 2");
    assert_error(&engine.try_post("/message", to_all).await, 400, "is stored");

    cluster.post("/messages", json!({ "name": "first", "businessKey": "late" })).await;
    let _lock = cluster.execute("BEGIN; SELECT FROM held_messages FOR UPDATE").await;
    engine.start("order", json!({ "businessKey": "late" })).await;
    let behind = json!({ "messageName": "first", "businessKey": "late" });
    assert_error(&engine.try_post("/message", behind).await, 503, "still on their way");
}

#[tokio::test]
async fn what_is_not_supported_says_so() {
    let (_cluster, engine) = cluster_with(&[APPROVE]).await;
    for (path, status, message) in [
        ("/history/process-instance", 404, "not supported"),
        ("/external-task/topic-names", 404, "not supported"),
        ("/process-definition/statistics", 404, "not supported"),
        ("/deployment/registered", 404, "not supported"),
        ("/task?caseInstanceId=false", 400, "the filter caseInstanceId"),
        ("/task?withCandidateUsers=true", 400, "the filter withCandidateUsers"),
        ("/message", 405, "not supported"),
        ("/task?caseInstanceId=1", 400, "the filter caseInstanceId"),
        ("/task?variables=a_eq_1", 400, "the filter variables"),
        ("/task?sortBy=caseInstanceId&sortOrder=asc", 400, "sorting by"),
        ("/task?assignee=%00", 400, "NUL"),
        ("/task?dueAfter=soon", 400, "dueAfter"),
        ("/process-instance?maxResults=-1", 400, "maxResults"),
        ("/external-task/5f3a-uuid", 404, "5f3a-uuid"),
    ] {
        assert_error(&engine.try_get(path).await, status, message);
    }
    let instructed = json!({ "startInstructions": [{ "type": "startBeforeActivity" }] });
    for (path, body) in [
        ("/process-definition/key/order/start", instructed),
        ("/signal", json!({ "name": "first", "executionId": "1" })),
        ("/task", json!({ "orQueries": [{ "assignee": "a" }] })),
    ] {
        assert_error(&engine.try_post(path, body).await, 400, "not supported");
    }
}
