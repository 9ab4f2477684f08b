use super::*;

fn typed(kind: &str, value: Value) -> Value {
    json!({ "type": kind, "value": value, "valueInfo": {} })
}

fn object(class: &str, format: &str, value: Value) -> Value {
    json!({ "type": "Object", "value": value, "valueInfo": { "objectTypeName": class, "serializationDataFormat": format } })
}

#[tokio::test]
async fn types_come_back_as_they_went_in_and_are_plain_json_elsewhere() {
    let copy =
        models::service_task("work", "work", &[("copy", "${long}"), ("sum", "${long + json.a + bean.b}")]);
    let (cluster, engine) = cluster_with(&[&copy]).await;
    let call = r#"<callActivity id="call" calledElement="order"><extensionElements><camunda:in variables="all"/></extensionElements></callActivity>"#;
    cluster.deploy(&model("caller", &[call])).await;
    let (date, bean) =
        ("2025-01-31T09:00:00.120+0000", object("a.Bean", "application/json", json!(r#"{"b":3}"#)));
    let java = object("a.Bean", "application/x-java-serialized-object", json!("rO0="));
    let about = json!({ "filename": "é \"1\".txt", "mimeType": "text/plain" });
    // A name, what is sent, what comes back, and what is stored.
    let cases = [
        ("long", typed("long", json!("5")), typed("Long", json!(5)), json!(5)),
        ("huge", json!({ "value": i64::MAX }), typed("Long", json!(i64::MAX)), json!(i64::MAX)),
        ("short", typed("Short", json!(5)), typed("Short", json!(5)), json!(5)),
        ("double", typed("Double", json!(5)), typed("Double", json!(5.0)), json!(5.0)),
        ("flag", typed("Boolean", json!("True")), typed("Boolean", json!(true)), json!(true)),
        ("text", typed("String", json!(5)), typed("String", json!("5")), json!("5")),
        (
            "dated",
            json!({ "value": date, "type": null, "valueInfo": null }),
            typed("String", json!(date)),
            json!(date),
        ),
        ("blank", typed("Integer", Value::Null), typed("Integer", Value::Null), Value::Null),
        ("null", json!({}), typed("Null", Value::Null), Value::Null),
        (
            "date",
            typed("date", json!("2025-01-31T10:00:00.120+0100")),
            typed("Date", json!(date)),
            json!("2025-01-31T09:00:00.12Z"),
        ),
        ("json", typed("json", json!(r#" {"a":1}"#)), typed("Json", json!(r#"{"a":1}"#)), json!({ "a": 1 })),
        ("list", json!({ "value": [1] }), typed("Json", json!("[1]")), json!([1])),
        ("bean", bean.clone(), bean, json!({ "b": 3 })),
        ("java", java.clone(), java, json!("rO0=")),
        ("bytes", typed("Bytes", json!("AP8\n")), typed("Bytes", json!("AP8=")), json!("AP8=")),
        (
            "file",
            json!({ "type": "file", "value": "aGk=", "valueInfo": { "filename": about["filename"], "mimetype": "text/plain" } }),
            json!({ "type": "File", "value": null, "valueInfo": about }),
            json!({ "filename": about["filename"], "mimeType": "text/plain", "content": "aGk=" }),
        ),
    ];
    let sent: serde_json::Map<_, _> =
        cases.iter().map(|(name, sent, ..)| (name.to_string(), sent.clone())).collect();
    engine.start("caller", json!({ "variables": sent })).await;
    let task = engine.next("w").await;
    let called = task["processInstanceId"].as_str().unwrap();
    let stored = instance(&cluster, called).await;
    for (name, _, back, plain) in &cases {
        assert_eq!((&task["variables"][name], &stored["variables"][name]), (back, plain), "{name}");
    }
    let seen = json!([task["variables"]["copy"]["type"], task["variables"]["sum"]["value"]]);
    assert_eq!(seen, json!(["Long", 9]));

    let path = format!("/process-instance/{called}/variables");
    let structures = engine.get(&path).await;
    assert_eq!(structures["bean"]["value"], json!({ "b": 3 }));
    assert_eq!(structures["list"], object("java.util.ArrayList", "application/json", json!([1])));
    let file = engine.try_get(&format!("/execution/{called}/localVariables/file/data")).await;
    assert_eq!((&file.body, file.headers["content-type"].to_str().unwrap()), (&json!("hi"), "text/plain"));
    assert!(file.headers["content-disposition"].to_str().unwrap().ends_with("''%C3%A9%20%221%22.txt"));
    assert_error(&engine.try_get(&format!("{path}/text/data")).await, 400, "not binary");

    success(engine.call(Method::PUT, &format!("{path}/text"), typed("Long", json!(1))).await);
    success(engine.call(Method::DELETE, &format!("{path}/file"), json!({})).await);
    engine.post(&path, json!({ "modifications": { "new": { "value": 1 } }, "deletions": ["long"] })).await;
    assert_eq!(engine.get(&format!("{path}/text")).await, typed("Long", json!(1)));
    for (name, status) in [("new", 200), ("file", 404), ("long", 404)] {
        assert_eq!(engine.try_get(&format!("{path}/{name}")).await.status, status);
    }
}

#[tokio::test]
async fn a_value_that_does_not_fit_its_type_is_refused_by_name() {
    let (_cluster, engine) = cluster_with(&[APPROVE]).await;
    for variable in [
        typed("Integer", json!(1_i64 << 31)),
        typed("Long", json!(1.5)),
        typed("Double", json!("NaN")),
        typed("Boolean", json!("yes")),
        typed("String", json!([])),
        typed("Date", json!("2025-01-31")),
        typed("Json", json!({ "a": 1 })),
        typed("Json", json!("{")),
        typed("File", json!("aGk=")),
        typed("Bytes", json!("!")),
        typed("Money", json!(1)),
        json!(5),
    ] {
        let reply = engine
            .try_post("/process-definition/key/order/start", json!({ "variables": { "odd": variable } }));
        assert_error(&reply.await, 400, "variable `odd`");
    }
}

#[tokio::test]
async fn a_transient_variable_lasts_until_the_next_wait() {
    let approve = r#"<userTask id="approve" camunda:assignee="${secret}"/>"#;
    let (cluster, engine) = cluster_with(&[&work(""), approve]).await;
    let transient = |name: &str| json!({ "variables": { name: { "value": "clerk", "valueInfo": { "transient": true } } } });
    let order = engine.start("order", transient("early")).await;
    let task = engine.next("w").await;
    assert_eq!(task["variables"], json!({}));
    engine.tell(&task, "complete", transient("secret")).await;
    assert_eq!(engine.each("/task", "assignee").await, json!(["clerk"]));
    assert_eq!(instance(&cluster, &order).await["variables"], json!({}));
}

#[tokio::test]
async fn any_json_comes_back_as_it_was_sent() {
    let (_cluster, engine) = cluster_with(&[&work("")]).await;
    let deep = format!("{}1.50{}", "[".repeat(500), "]".repeat(500));
    let variables = format!(r#"{{"half": {{"value": "\ud83d"}}, "deep": {{"value": {deep}}}}}"#);
    let start = format!(r#"{{"withVariablesInReturn": true, "variables": {variables}}}"#);
    let fetch =
        json!({ "workerId": "w", "maxTasks": 1, "topics": [{ "topicName": "work", "lockDuration": 1 }] });
    for request in [
        engine.request(Method::POST, "/process-definition/key/order/start").body(start),
        engine.request(Method::POST, "/external-task/fetchAndLock").json(&fetch),
        engine.request(Method::GET, "/process-instance/1/variables"),
    ] {
        let answer = request.send().await.unwrap().text().await.unwrap();
        assert!(answer.contains(r#""value":"\ud83d""#) && answer.contains(&deep), "{answer}");
    }
}

#[tokio::test]
async fn filters_compare_a_variable_as_what_it_is() {
    let (_cluster, engine) = cluster_with(&[APPROVE]).await;
    let date = "2025-01-31T09:00:00.000+0000";
    let variables = json!({ "d": typed("Date", json!(date)), "l": { "value": ["p", "q"] }, "n": { "value": 7 }, "s": { "value": "7" } });
    engine.start("order", json!({ "variables": variables })).await;
    for (filter, count) in
        [(&*format!("d_eq_{date}"), 1), ("d_lt_2025-01-31T09:00:00.001Z", 1), ("l_eq_p", 0), ("n_eq_7", 1)]
    {
        let found = engine.get(&format!("/process-instance/count?variables={filter}")).await;
        assert_eq!(found["count"], count, "{filter}");
    }
    for (name, value, count) in [
        ("n", json!(7.0), 1),
        ("n", json!("7"), 0),
        ("s", json!("7"), 1),
        ("s", json!(7), 0),
        ("d", json!(date), 1),
    ] {
        let query = json!({ "variables": [{ "name": name, "operator": "eq", "value": value }] });
        assert_eq!(engine.post("/process-instance/count", query).await["count"], count, "{name} {value}");
    }
}

/// The types are Camunda 7.24's, which serialises collections as JSON if that is its default format.
#[tokio::test]
async fn computed_values_reach_a_worker_with_the_types_of_java() {
    let script =
        |source: &str| format!(r#"<camunda:script scriptFormat="javascript">{source}</camunda:script>"#);
    let collection =
        |class: &str, json: &str| object(&format!("java.util.{class}"), "application/json", json!(json));
    let date = |day: &str| typed("Date", json!(format!("2031-03-{day}T08:00:00.250+0000")));
    // Those before a script wait for it in the token's memo.
    let cases = [
        ("${count + 1}".into(), typed("Long", json!(8))),
        ("${count / 7}".into(), typed("Double", json!(1.0))),
        ("${when.plusDays(1).toDate()}".into(), date("05")),
        ("${dateTime(when)}".into(), date("04")),
        (r#"${S('{"a": 1}').prop('a')}"#.into(), typed("Json", json!("1"))),
        (
            "<camunda:list><camunda:value>a</camunda:value></camunda:list>".into(),
            collection("ArrayList", r#"["a"]"#),
        ),
        (
            r#"<camunda:map><camunda:entry key="a">${1}</camunda:entry></camunda:map>"#.into(),
            collection("TreeMap", r#"{"a":1}"#),
        ),
        (script("when"), date("04")),
        (script("count + 1"), typed("Integer", json!(8))),
        (script("rate * 2"), typed("Double", json!(4.0))),
        (script("S('[[1]]').elements().get(0)"), typed("Json", json!("[1]"))),
        (script("var all = new java.util.ArrayList(); all.add(1); all"), collection("ArrayList", "[1]")),
    ];
    let names: Vec<String> = (0..cases.len()).map(|place| format!("v{place}")).collect();
    let inputs: Vec<_> = names.iter().zip(&cases).map(|(name, (code, _))| (&**name, &**code)).collect();
    let compute = r#"<serviceTask id="compute" camunda:resultVariable="stamp"
        camunda:expression="${execution.setVariable('next', count * 2); now()}"/>"#;
    let (cluster, engine) = cluster_with(&[compute, &models::service_task("work", "work", &inputs)]).await;
    let _worker = cluster.worker("a", &[]).await;
    let given =
        json!({ "count": typed("Integer", json!(7)), "rate": typed("Double", json!(2)), "when": date("04") });
    engine.start("order", json!({ "variables": given })).await;

    let seen = &engine.next("w").await["variables"];
    for (name, (code, expected)) in names.iter().zip(&cases) {
        assert_eq!(&seen[name], expected, "{code}");
    }
    assert_eq!((&seen["next"], &seen["stamp"]["type"]), (&typed("Long", json!(14)), &json!("Date")));
}
