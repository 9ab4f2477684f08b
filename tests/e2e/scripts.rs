//! JavaScript and bean calls, which leave the engine as jobs and come back as values.

use axum::Json;
use serde_json::{Value, json};
use weir_tests::models::{chain, process};
use weir_tests::{Cluster, Handler, id};

fn script_task(source: &str) -> String {
    format!(
        r#"<scriptTask id="script" scriptFormat="javascript" camunda:resultVariable="result">
            <script><![CDATA[{source}]]></script>
        </scriptTask>"#
    )
}

#[tokio::test]
async fn scripts_run_in_tasks_conditions_mappings_and_listeners() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("a", &[]).await;
    let script =
        script_task("order.lines.push(2); execution.setVariable('next', big + 1n); order.lines.length");
    let elements = format!(
        r#"<startEvent id="start"/>{script}<exclusiveGateway id="choice" default="otherwise"/><endEvent id="end"/>
        <userTask id="review"><extensionElements>
            <camunda:inputOutput>
                <camunda:inputParameter name="reviewer">
                    <camunda:script scriptFormat="javascript">'user' + result</camunda:script>
                </camunda:inputParameter>
            </camunda:inputOutput>
            <camunda:taskListener event="create">
                <camunda:script scriptFormat="javascript">task.setAssignee(reviewer)</camunda:script>
            </camunda:taskListener>
            <camunda:executionListener event="end">
                <camunda:script scriptFormat="javascript">execution.removeVariable('big')</camunda:script>
            </camunda:executionListener>
        </extensionElements></userTask>
        <sequenceFlow id="a" sourceRef="start" targetRef="script"/>
        <sequenceFlow id="b" sourceRef="script" targetRef="choice"/>
        <sequenceFlow id="otherwise" sourceRef="choice" targetRef="end"/>
        <sequenceFlow id="c" sourceRef="choice" targetRef="review">
            <conditionExpression language="javascript">next > big</conditionExpression>
        </sequenceFlow>
        <sequenceFlow id="d" sourceRef="review" targetRef="end"/>"#
    );
    cluster.deploy(&process("scripts", &elements)).await;
    let exact = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let variables =
        r#"{"big": 99999999999999999999, "order": {"price": 19.90, "note": "a\u0000b", "lines": [1]}}"#;
    let instance = cluster.start_instance("scripts", exact(variables)).await;

    let task = cluster.until_listed("/tasks").await.remove(0);
    assert_eq!(task["assignee"], "user2");
    cluster.post(&format!("/tasks/{}/complete", id(&task)), json!({})).await;

    let expected = r#"{"next": 100000000000000000000, "order": {"price": 19.90, "note": "a\u0000b", "lines": [1, 2]}, "result": 2}"#;
    assert_eq!(cluster.completed(&instance).await["variables"], exact(expected));
}

#[tokio::test]
async fn a_listener_gathers_the_result_of_each_call_in_a_parallel_loop() {
    let square = r#"<serviceTask id="work" camunda:expression="${n * n}" camunda:resultVariable="square"/>"#;
    let calls = r#"<callActivity id="ask" calledElement="square"><extensionElements>
            <camunda:in source="n" target="n"/><camunda:out source="square" target="square"/>
            <camunda:executionListener event="end">
                <camunda:script scriptFormat="javascript">squares[n] = square</camunda:script>
            </camunda:executionListener></extensionElements>
        <multiInstanceLoopCharacteristics camunda:collection="numbers" camunda:elementVariable="n"/></callActivity>"#;
    let cluster = Cluster::with_model(&chain("square", &[square])).await;
    cluster.deploy(&chain("gather", &[calls])).await;
    let numbers: Vec<u32> = (0..40).collect();
    let instance =
        cluster.start_instance("gather", json!({"numbers": numbers, "squares": vec![0; 40]})).await;

    // Results pile up while no worker runs the listeners.
    cluster.until(&format!("/instances/{instance}"), |it| it["variables"]["square"].is_number()).await;
    let _worker = cluster.worker("a", &[]).await;
    let squares: Vec<u32> = numbers.iter().map(|n| n * n).collect();
    assert_eq!(cluster.completed(&instance).await["variables"]["squares"], json!(squares));
}

#[tokio::test]
async fn a_script_that_is_stuck_in_a_built_in_function_is_stopped_and_others_go_on() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("a", &[]).await;
    cluster.deploy(&chain("search", &[script_task("'a'.repeat(2 * n).indexOf('a'.repeat(n) + 'b')")])).await;

    let stuck = cluster.start_instance("search", json!({"n": 5_000_000})).await;
    let stuck = cluster.settled(&stuck).await;
    assert!(stuck["incidents"][0]["message"].as_str().unwrap().contains("time limit"), "{stuck}");

    let quick = cluster.start_instance("search", json!({"n": 5})).await;
    assert_eq!(cluster.completed(&quick).await["variables"]["result"], -1);
}

#[tokio::test]
async fn a_script_that_spins_or_is_stuck_in_a_batch_fails_alone() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("a", &[]).await;
    let source = "while (spins) {} 'a'.repeat(2 * n).indexOf('a'.repeat(n) + 'b') + n";
    cluster.deploy(&chain("search", &[script_task(source)])).await;
    let start = async |inputs: &[(u32, bool)]| {
        let item = |(n, spins): &(u32, bool)| json!({"key": "search", "variables": {"n": n, "spins": spins}});
        let items = Vec::from_iter(inputs.iter().map(item));
        let started = cluster.post("/instances/batch", json!({ "items": items })).await;
        Vec::from_iter(started["items"].as_array().unwrap().iter().map(|it| id(it).to_owned()))
    };
    // Only a script that is known to be quick joins a batch.
    let mut inputs = Vec::from_iter((1..=200).map(|n| (n, false)));
    for instance in start(&inputs).await {
        cluster.completed(&instance).await;
    }

    (inputs[3], inputs[40]) = ((5_000_000, false), (1, true));
    for (place, instance) in start(&inputs).await.iter().enumerate() {
        let settled = cluster.settled(instance).await;
        match place {
            3 | 40 => assert!(settled["incidents"][0]["message"].as_str().unwrap().contains("time limit")),
            _ => assert_eq!(settled["variables"]["result"], place, "{settled}"),
        }
    }
}

#[tokio::test]
async fn each_bean_call_in_an_expression_runs_once() {
    let cluster = Cluster::start().await;
    let double = async |job: Value| Json(json!({"result": job["arguments"][0].as_i64().map(|n| 2 * n)}));
    let handler = Handler::start(double).await;
    let _worker = cluster.worker("a", &[&handler.flag("numbers.double")]).await;
    let task = r#"<serviceTask id="compute" camunda:resultVariable="result"
        camunda:expression="${execution.setVariable('n', n + 1); numbers.double(numbers.double(n) + 1)}"/>"#;
    cluster.deploy(&chain("beans", &[task])).await;

    let instance = cluster.start_instance("beans", json!({"n": 1})).await;

    assert_eq!(cluster.completed(&instance).await["variables"], json!({"n": 2, "result": 10}));
    let arguments: Vec<Value> = handler.calls().iter().map(|job| job["arguments"].clone()).collect();
    assert_eq!(arguments, [json!([2]), json!([5])]);
}

#[tokio::test]
async fn a_script_reads_large_variables_that_it_does_not_name() {
    let cluster = Cluster::start().await;
    let _worker = cluster.worker("a", &[]).await;
    let variables = json!({"large": "x".repeat(5_000), "count": 0});
    for (source, result) in [
        ("execution.getVariable('lar' + 'ge').length", json!(5_000)),
        ("try { globalThis['lar' + 'ge'].length } catch { -1 }", json!(5_000)),
        ("JSON.stringify(execution.getVariables()).length", json!(5_022)),
        ("execution.getVariableNames()", json!(["count", "large"])),
    ] {
        let task = script_task(&format!("execution.setVariable('count', count + 1); {source}"));
        cluster.deploy(&chain("unnamed", &[task])).await;
        let instance = cluster.start_instance("unnamed", variables.clone()).await;
        let ended = &cluster.completed(&instance).await["variables"];
        let seen = (&ended["result"], &ended["count"], &ended["large"]);
        assert_eq!(seen, (&result, &json!(1), &variables["large"]));
    }
}
