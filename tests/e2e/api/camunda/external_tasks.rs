use super::*;

#[tokio::test]
async fn a_task_is_fetched_once_and_completed_once() {
    let extensions = r#"<camunda:properties><camunda:property name="team" value="billing"/></camunda:properties>
        <camunda:inputOutput><camunda:inputParameter name="input">${n + 1}</camunda:inputParameter>
        <camunda:outputParameter name="mapped">${same}</camunda:outputParameter></camunda:inputOutput>"#;
    let (cluster, engine) = cluster_with(&[&work(extensions)]).await;
    let order =
        engine.start("order", json!({ "businessKey": "b", "variables": { "n": { "value": 1 } } })).await;
    let topic = json!({ "includeExtensionProperties": true, "localVariables": true, "unheardOf": 1 });
    let task = engine.fetch(json!({ "workerId": 7, "sorting": null }), topic).await.remove(0);
    assert_fields(&task, json!({ "workerId": "7", "businessKey": "b", "activityId": "work" }));
    assert_fields(&task, json!({ "processInstanceId": order, "processDefinitionId": "order:1:1" }));
    assert_eq!(task["extensionProperties"], json!({ "team": "billing" }));
    assert_eq!(task["variables"], json!({ "input": { "type": "Long", "value": 2, "valueInfo": {} } }));
    assert!(
        ["retries", "tenantId", "errorMessage"].iter().all(|field| task.get(field) == Some(&Value::Null))
    );
    assert!(engine.ready().await.is_empty());
    let job = &cluster.list("/jobs").await[0];
    assert_eq!(json!([job["id"], job["state"], job["worker"]]), json!([task["id"], "locked", "7"]));

    let path = format!("/external-task/{}/complete", id(&task));
    assert_error(&engine.try_post(&path, json!({ "workerId": "other" })).await, 400, "locked by worker '7'");
    let transient = json!({ "value": 0, "valueInfo": { "transient": true } });
    for (field, name) in [("variables", "n"), ("localVariables", "input")] {
        let refused = engine.say(&task, "complete", json!({ field: { name: transient } })).await;
        assert_error(&refused, 400, "is stored");
        assert_eq!(cluster.list("/jobs").await[0], *job);
    }
    let result = json!({
        "workerId": 7,
        "variables": { "same": { "value": "global" } },
        "localVariables": { "same": { "value": "local" }, "own": { "value": 1 }, "n": transient },
    });
    assert_eq!(engine.try_post(&path, result.clone()).await.status, 204);
    let expected = json!({ "n": 1, "same": "global", "mapped": "local" });
    assert_eq!(instance(&cluster, &order).await["variables"], expected);
    assert_error(&engine.try_post(&path, result).await, 404, "does not exist");
}

#[tokio::test]
async fn a_worker_counts_its_own_retries() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let order = engine.start("order", json!({})).await;
    let task = engine.next("w").await;
    let path = format!("/external-task/{}", id(&task));
    let failure = json!({ "retries": 5, "retryTimeout": 3_600_000, "errorMessage": "é".repeat(700), "errorDetails": "a\0" });
    engine.tell(&task, "failure", failure).await;
    assert!(engine.ready().await.is_empty());
    assert_eq!(engine.try_get(&format!("{path}/errorDetails")).await.body, "a\0");
    success(Reply::to(engine.request(Method::POST, &format!("{path}/unlock"))).await);
    for _ in 0..5 {
        let again = engine.ready().await.remove(0);
        assert_fields(&again, json!({ "id": task["id"], "retries": 5, "errorMessage": "é".repeat(666) }));
        engine.tell(&again, "failure", json!({ "retries": 5, "errorMessage": "é".repeat(666) })).await;
    }

    engine.tell(&engine.next("w").await, "failure", json!({ "errorMessage": "gave up" })).await;
    assert!(engine.ready().await.is_empty());
    assert_eq!(instance(&cluster, &order).await["incidents"][0]["message"], "gave up");
    let incidents = engine.each("/incident?incidentType=failedExternalTask", "configuration").await;
    assert_eq!(incidents, json!([task["id"]]));
    assert_eq!(engine.each("/external-task?noRetriesLeft=true&locked=false", "retries").await, json!([0]));
    assert_eq!(engine.each("/job?withException=true&failedActivityId=work", "id").await, json!([task["id"]]));
    let set_retries = async |retries| {
        engine.call(Method::PUT, &format!("{path}/retries"), json!({ "retries": retries })).await
    };
    assert_error(&set_retries(-1).await, 400, "at least 0");
    for retries in [1, 0, 2] {
        success(set_retries(retries).await);
        assert_eq!(engine.get("/incident/count").await["count"], i32::from(retries == 0));
    }
    let last = engine.next("w").await;
    assert_eq!(json!([last["id"], last["retries"]]), json!([task["id"], 2]));
    engine.tell(&last, "complete", json!({})).await;
    cluster.completed(&order).await;
}

#[tokio::test]
async fn errors_are_thrown_by_the_worker_or_by_the_models_rules() {
    let rules = r#"<camunda:errorEventDefinition id="r1" errorRef="declined" expression="${score lt 10}"/>
        <camunda:errorEventDefinition id="r2" errorRef="declined"
            expression="${externalTask.getErrorMessage() == 'no funds'}"/>"#;
    let catcher = r#"<boundaryEvent id="edge" attachedToRef="work">
        <errorEventDefinition errorRef="declined" camunda:errorMessageVariable="why"/></boundaryEvent>
        <sequenceFlow id="aside" sourceRef="edge" targetRef="review"/><userTask id="review"/></process>
        <error id="declined" errorCode="DECLINED"/>"#;
    let cluster = Cluster::start().await;
    let deployed =
        cluster.deploy(&model("order", &[&work(rules), APPROVE]).replace("</process>", catcher)).await;
    assert_eq!(deployed["warnings"], json!([]));
    let engine = Engine::of(&cluster);
    let score = |score| json!({ "variables": { "score": { "value": score } } });
    for (verb, body, at, variables) in [
        ("complete", score(10), "approve", json!({ "score": 10 })),
        ("complete", score(9), "review", json!({ "score": 9, "why": null })),
        ("failure", json!({ "errorMessage": "no funds" }), "review", json!({ "why": "no funds" })),
        (
            "bpmnError",
            json!({ "errorCode": "DECLINED", "errorMessage": "m", "variables": { "a": { "value": 1 } } }),
            "review",
            json!({ "a": 1, "why": "m" }),
        ),
        ("bpmnError", json!({ "errorCode": "UNCAUGHT" }), "work", json!({})),
        ("complete", json!({}), "work", json!({})),
    ] {
        let order = engine.start("order", json!({})).await;
        engine.tell(&engine.next("w").await, verb, body).await;
        let order = instance(&cluster, &order).await;
        assert_eq!(json!([order["active"], order["variables"]]), json!([[at], variables]), "{order:#}");
        assert_eq!(order["incidents"] != json!([]), at == "work", "{order:#}");
    }
}

#[tokio::test]
async fn a_late_result_counts_until_another_worker_has_the_task() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let expired = async || {
        engine.start("order", json!({})).await;
        let task = engine.fetch(json!({ "workerId": "slow" }), json!({ "lockDuration": 1 })).await.remove(0);
        cluster.until("/jobs", |jobs| jobs["items"][0]["state"] == "ready").await;
        task
    };
    let late = expired().await;
    assert_error(&engine.say(&late, "extendLock", json!({ "newDuration": 1000 })).await, 400, "expired");
    let order = late["processInstanceId"].as_str().unwrap();
    cluster.act(order, "suspend").await;
    assert!(engine.ready().await.is_empty());
    cluster.act(order, "resume").await;
    engine.tell(&late, "complete", json!({})).await;

    let lost = expired().await;
    let taken = engine.next("quick").await;
    for verb in ["complete", "failure", "bpmnError", "extendLock", "lock"] {
        let reply = engine.say(&lost, verb, json!({ "errorCode": "e", "lockDuration": 1000 })).await;
        assert_error(&reply, 400, "locked by worker 'quick'");
    }
    engine.tell(&taken, "extendLock", json!({ "newDuration": i64::MAX })).await;
    let extended = engine.get(&format!("/external-task/{}", id(&taken))).await;
    assert!(extended["lockExpirationTime"].as_str() > taken["lockExpirationTime"].as_str(), "{extended}");
    engine.tell(&lost, "unlock", json!({})).await;
    assert_error(&engine.say(&taken, "complete", json!({})).await, 400, "not locked");
    engine.tell(&lost, "lock", json!({ "lockDuration": 60_000 })).await;
    engine.tell(&lost, "complete", json!({})).await;
    cluster.all_ended().await;
}

#[tokio::test]
async fn a_lock_outlives_its_dispatcher_and_holds_against_a_node() {
    let (mut cluster, engine) = cluster_with(&[&work("")]).await;
    let locked = engine.start("order", json!({})).await;
    let task = engine.next("w").await;
    let spare = engine.start("order", json!({})).await;
    let unlocked = engine.next("w").await;
    engine.tell(&unlocked, "unlock", json!({})).await;
    cluster.act(&spare, "suspend").await;
    cluster.dispatcher = cluster.another_dispatcher().await;
    let engine = Engine::of(&cluster);
    let _node = cluster.worker("a", &["--handler=work=weir.noop"]).await;
    for _ in 0..5 {
        let order = engine.start("order", json!({})).await;
        assert!(engine.ready().await.is_empty());
        cluster.completed(&order).await;
    }
    for (task, statuses) in [(&unlocked, [404, 404, 404]), (&task, [204, 200, 204])] {
        let path = format!("/external-task/{}", id(task));
        let lock = engine.say(task, "lock", json!({ "lockDuration": 3_600_000 })).await;
        let (read, details) =
            (engine.try_get(&path).await, engine.try_get(&format!("{path}/errorDetails")).await);
        assert_eq!([lock.status, read.status, details.status], statuses);
    }
    engine.tell(&task, "complete", json!({})).await;
    assert_eq!(each(&cluster.history(&locked).await, "node"), json!([null, "w", null]));
}

#[tokio::test]
async fn a_suspended_instance_keeps_a_result_and_offers_nothing() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let order = engine.start("order", json!({})).await;
    let path = format!("/process-instance/{order}/suspended");
    let suspend =
        async |suspended| success(engine.call(Method::PUT, &path, json!({ "suspended": suspended })).await);
    let task = engine.next("w").await;
    suspend(true).await;
    engine.tell(&task, "unlock", json!({})).await;
    assert!(engine.ready().await.is_empty());
    assert_eq!(engine.each("/external-task?suspended=true", "id").await, json!([task["id"]]));
    suspend(false).await;
    let task = engine.next("w").await;
    suspend(true).await;
    engine.tell(&task, "failure", json!({ "retries": 1, "retryTimeout": 3_600_000 })).await;
    suspend(false).await;
    assert!(engine.ready().await.is_empty());
    engine.tell(&task, "unlock", json!({})).await;
    let task = engine.next("w").await;
    let store = async |name: &str| {
        let path = format!("/process-instance/{order}/variables/{name}");
        success(engine.call(Method::PUT, &path, json!({ "value": 1 })).await)
    };
    let transient =
        |name: &str| json!({ "variables": { name: { "value": 2, "valueInfo": { "transient": true } } } });
    suspend(true).await;
    store("early").await;
    assert_error(&engine.say(&task, "complete", transient("early")).await, 400, "is stored");
    engine.tell(&task, "complete", transient("late")).await;
    store("late").await;
    suspend(false).await;
    assert_eq!(engine.get("/incident/count").await["count"], 1);
    success(engine.call(Method::PUT, &format!("/job/{}/retries", id(&task)), json!({ "retries": 1 })).await);
    let task = engine.next("w").await;
    suspend(true).await;
    engine.tell(&task, "complete", json!({})).await;
    suspend(false).await;
    cluster.completed(&order).await;
}

#[tokio::test]
async fn filters_and_orders_choose_the_tasks() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    let tagged = model("other", &[&work("")]).replace("<process ", r#"<process camunda:versionTag="v2" "#);
    cluster.deploy(&tagged).await;
    cluster.start_batch("order", vec![json!({ "n": -1 }); 600]).await;
    for (key, name, priority) in [("order", "a", -100), ("order", "b", -90), ("other", "c", -95)] {
        let start = json!({ "key": key, "businessKey": name, "priority": priority, "variables": { "n": -priority, name: true } });
        cluster.post("/instances", start).await;
    }
    let chosen = async |request: Value, topic: Value| {
        let tasks = engine.fetch(request, topic).await;
        for task in &tasks {
            engine.tell(task, "unlock", json!({})).await;
        }
        each(&tasks, "businessKey")
    };
    let any = json!({ "processVariables": { "a": true, "b": true, "c": true } });
    for (topic, expected) in [
        (json!({ "businessKey": "a" }), json!(["a"])),
        (json!({ "processDefinitionKey": "other", "processVariables": {} }), json!(["c"])),
        (json!({ "processDefinitionKey": "other", "processDefinitionKeyIn": ["order"] }), json!([])),
        (json!({ "processDefinitionIdIn": ["other:1:2", "gone"] }), json!(["c"])),
        (json!({ "processDefinitionIdIn": ["order:1:2", "other:7:2", "other:2"] }), json!([])),
        (json!({ "processDefinitionVersionTag": "v2", "withoutTenantId": true }), json!(["c"])),
        (json!({ "processVariables": { "n": 100.0, "c": true, "b": "true" } }), json!(["c", "a"])),
        (json!({ "tenantIdIn": ["acme"] }), json!([])),
    ] {
        assert_eq!(chosen(json!({}), topic.clone()).await, expected, "{topic}");
    }
    let by_age = |order, priority| json!({ "maxTasks": 2, "usePriority": priority, "sorting": [{ "sortBy": "createTime", "sortOrder": order }] });
    assert_eq!(chosen(by_age("asc", false), any.clone()).await, json!(["a", "b"]));
    assert_eq!(chosen(by_age("desc", false), json!({})).await, json!(["c", "b"]));
    assert_eq!(chosen(by_age("desc", true), any).await, json!(["b", "c"]));

    let path = "/external-task?topicName=work&sortBy=taskPriority&sortOrder=asc&maxResults=1";
    let last = engine.each(path, "id").await;
    let path = format!("/external-task/{}/priority", last[0].as_str().unwrap());
    success(engine.call(Method::PUT, &path, json!({ "priority": 1000 })).await);
    let request = json!({ "maxTasks": 1, "usePriority": true });
    let first = engine.fetch(request, json!({ "variables": ["a"] })).await.remove(0);
    let expected = json!([1000, { "a": { "type": "Boolean", "value": true, "valueInfo": {} } }]);
    assert_eq!(json!([first["priority"], first["variables"]]), expected);
    assert_eq!(engine.get("/external-task/count?notLocked=true").await, json!({ "count": 602 }));
}

#[tokio::test]
async fn a_fetch_ends_early_once_its_variables_are_large() {
    let (_cluster, engine) = cluster_with(&[&repeated_work(200)]).await;
    engine.start("order", json!({ "variables": { "scan": { "value": "x".repeat(300_000) } } })).await;
    let all = json!({ "maxTasks": 1_000 });
    assert_eq!(engine.fetch(all.clone(), json!({})).await.len(), 128);
    assert_eq!(engine.fetch(all, json!({ "variables": [] })).await.len(), 72);
}

#[tokio::test]
async fn a_fetch_that_fails_gives_its_jobs_back() {
    let (cluster, engine) = cluster_with(&[&work("")]).await;
    engine.start("order", json!({})).await;
    cluster.execute("ALTER TABLE instance_states RENAME TO hidden").await;
    let fetch = json!({ "workerId": "w", "maxTasks": 1, "topics": [{ "topicName": "work", "lockDuration": 3_600_000 }] });
    assert_eq!(engine.try_post("/external-task/fetchAndLock", fetch).await.status, 500);
    cluster.execute("ALTER TABLE hidden RENAME TO instance_states").await;
    assert_eq!(engine.next("other").await["workerId"], "other");
}
