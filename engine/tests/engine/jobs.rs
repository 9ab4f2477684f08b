//! Jobs: inputs, results, retries, priorities and scripts.

use std::time::Duration;

use bpmn_defs::expr::{Change, Property, Scope, TaskChange};
use serde_json::json;
use weir_engine::{JobOutcome, SCRIPT_JOB_TYPE, Start, Timing};

use crate::model::*;
use crate::world::*;

#[test]
fn a_handler_sees_inputs_and_fields_over_the_variables() {
    let content = r#"<c:field name="b" expression="${a + 1}"/><c:inputOutput><c:inputParameter name="a">${a * 10}</c:inputParameter></c:inputOutput>"#;
    let xml = [service("ship", r#"c:class="acme.Ship""#, &extensions(content))];
    let mut world = run_with("start > ship", &xml, json!({"a": 1, "c": 3}));
    assert_eq!(json!(world.input("acme.Ship").variables), json!({"a": 10, "b": 11, "c": 3}));
    world.finish("acme.Ship", returning(json!({"a": 0, "d": 4})));
    assert_eq!(world.view().variables, variables(json!({"a": 1, "c": 3, "d": 4})));
    assert_eq!(world.instances[0].visits[1].node.as_deref(), Some("node"));
}

#[test]
fn a_job_is_tried_three_times_with_backoff_and_keeps_its_id_through_an_incident() {
    let mut world = run("start > job", &[]);
    let first = world.job("job").1.clone();
    assert_eq!(world.finish("job", failed(true)).jobs(), "");
    assert_eq!(world.sleep(1).finish("job", failed(true)).sleep(1).jobs(), "");
    assert_eq!(world.sleep(1).finish("job", failed(true)).incident(), "it broke");
    let (_, again) = world.retry().job("job");
    assert_eq!((again.id, again.attempt), (first.id, 4));
    assert!(world.send(0, finished(&first, done())).is_err());
    world.finish("job", failed(true)).sleep(1).work("job").assert_completed();
}

#[test]
fn a_retry_cycle_is_stated_or_computed() {
    for text in ["R2/PT1M", "${cycle}"] {
        let cycle = extensions(&format!("<c:failedJobRetryTimeCycle>{text}</c:failedJobRetryTimeCycle>"));
        let mut world = run_with("start > job", &[job("job", &cycle)], json!({"cycle": "R2/PT1M"}));
        assert_eq!(world.finish("job", failed(true)).sleep(59).jobs(), "");
        assert_eq!(world.sleep(1).finish("job", failed(true)).incidents(), "job");
    }
}

#[test]
fn a_retry_maps_the_inputs_anew() {
    let mut world =
        run_with("start > job", &[job("job", &mappings(&[("n", "n + 1")], &[]))], json!({"n": 1}));
    world.finish("job", failed(false)).set(json!({"n": 5})).retry();
    assert_eq!(json!(world.input("job").variables), json!({"n": 6}));
}

#[test]
fn a_retry_does_not_repeat_the_bean_calls_that_succeeded() {
    let mut world = run("start > sum", &[set("sum", "total", "one.get() + two.get()")]);
    world.answer("one.get", json!(1)).finish("two.get", failed(false)).retry();
    assert_eq!(world.answer("two.get", json!(2)).variable("total"), 3);
}

#[test]
fn a_priority_may_come_from_a_bean() {
    let xml = [service("ship", r#"c:class="Ship" c:jobPriority="${ranks.of(n)}""#, "")];
    let start = Start { priority: 5, variables: variables(json!({"n": 1})), ..Start::default() };
    let mut world = deploy("start > ship", &xml).started_by(start);
    assert_eq!(world.answer("ranks.of", json!(20)).job("Ship").1.priority, 25);
    world.work("Ship").assert_completed();
}

#[test]
fn a_priority_or_a_retry_cycle_that_needs_an_unset_variable_is_the_default() {
    let cycle = extensions("<c:failedJobRetryTimeCycle>${cycle}</c:failedJobRetryTimeCycle>");
    let xml = [service("ship", r#"c:class="Ship" c:jobPriority="${rank}""#, &cycle)];
    let mut world = run("start > ship", &xml);
    assert_eq!(world.job("Ship").1.priority, 0);
    world.finish("Ship", failed(true)).sleep(1).work("Ship").assert_completed();
}

#[test]
fn what_a_script_changed_before_it_threw_counts_if_the_error_is_caught() {
    let script = element("scriptTask", "run", r#"scriptFormat="javascript""#, "<script>throwing()</script>");
    let xml = [script, boundary("failed", "run", "error a")];
    let mut world = run_with("start > run; failed > a", &xml, json!({"old": 1}));
    let threw = |code: &str| {
        let changes = vec![
            Change::RemoveVariable { scope: Scope::Visible, name: "old".into() },
            Change::SetVariable { scope: Scope::Local, name: "own".into(), value: json!(2).into() },
            Change::SetVariable { scope: Scope::Visible, name: "new".into(), value: json!(3).into() },
        ];
        JobOutcome::ScriptThrew { changes, code: code.into(), message: None }
    };
    assert_eq!(world.finish(SCRIPT_JOB_TYPE, threw("b")).view().variables, variables(json!({"old": 1})));
    world.retry().finish(SCRIPT_JOB_TYPE, threw("a"));
    assert_eq!((world.tasks(), world.view().variables), ("a".into(), variables(json!({"new": 3}))));
}

#[test]
fn a_connector_keeps_only_what_its_outputs_map() {
    let connector = r#"<c:connector><c:connectorId>http</c:connectorId><c:inputOutput>
        <c:inputParameter name="url">/x</c:inputParameter><c:outputParameter name="ok">${status == 200}</c:outputParameter>
        </c:inputOutput></c:connector>"#;
    let mut world = run("start > get", &[service("get", "", &extensions(connector))]);
    assert_eq!(world.input("http").variables, variables(json!({"url": "/x"})));
    assert_eq!(
        world.finish("http", returning(json!({"status": 200}))).view().variables,
        variables(json!({"ok": true}))
    );
}

#[test]
fn a_script_sees_its_task_and_its_changes_are_applied() {
    let listener = r#"<c:taskListener event="create"><c:script scriptFormat="javascript">pick()</c:script></c:taskListener>"#;
    let mut world = run("start > a", &[task("a", &extensions(listener))]);
    let script = world.input(SCRIPT_JOB_TYPE).script.unwrap();
    assert_eq!(
        (&*script.source, &script.properties[&Property::EventName]),
        ("pick()", &json!("create").into())
    );
    let changes = vec![
        Change::Task(TaskChange::Assignee(Some("bo".into()))),
        Change::SetVariable { scope: Scope::Visible, name: "n".into(), value: json!(1).into() },
    ];
    world.finish(SCRIPT_JOB_TYPE, JobOutcome::Scripted { changes, result: json!(null).into() });
    assert_eq!((world.assignees(), world.variable("n")), ("bo".into(), json!(1)));
}

#[test]
fn elapsed_time_is_split_into_queue_wait_handler_time_and_waiting() {
    let mut world = run("start > and > job1 > and2 > a; and > job2 > and2", &[]);
    world.sleep(3).work("job1").work("job2").sleep(10).complete("a").sleep(100);
    let seconds = Duration::from_secs;
    assert_eq!(
        world.view().timing,
        Timing { queue_wait: seconds(2), handler: seconds(1), waiting: seconds(10) }
    );
}

#[test]
fn the_scripts_of_an_instance_run_one_at_a_time() {
    let script = |id, repeat: &str| {
        element("scriptTask", id, r#"scriptFormat="javascript""#, &format!("{repeat}<script>n++</script>"))
    };
    let xml = [script("many", &times(false, 40)), script("one", ""), boundary("late", "one", "timer PT1S")];
    let mut world = run("start > and > one; and > many; and > job; late > end", &xml);
    assert_eq!(&*world.input(SCRIPT_JOB_TYPE).element_id, "one");
    world.sleep(1).finish(SCRIPT_JOB_TYPE, failed(true)).sleep(1);
    for _ in 0..40 {
        assert_eq!(world.jobs(), "job weir.script");
        world.work(SCRIPT_JOB_TYPE);
    }
    world.work("job").assert_completed();
}
