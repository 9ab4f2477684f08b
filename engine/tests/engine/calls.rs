//! Call activities.

use serde_json::json;
use weir_engine::{Command, Status};

use crate::model::*;
use crate::world::*;

#[test]
fn only_mapped_variables_cross_a_call() {
    let maps = r#"<c:in sourceExpression="${net + 5}" target="base"/><c:in businessKey="key-${net}"/>
        <c:out source="due" target="tax"/><c:out sourceExpression="${empty net}" target="blind"/>"#;
    let child = graph("start2 > double", &set("double", "due", "base * 2"));
    let world =
        run_calling("start > call", &[call("call", "q", &extensions(maps))], child, json!({"net": 1}));
    assert_eq!(json!(world.view().variables), json!({"net": 1, "tax": 12, "blind": true}));
    assert_eq!(world.instances[1].business_key.as_deref(), Some("key-1"));
    world.assert_completed();
}

#[test]
fn execution_in_an_out_mapping_is_the_called_instance() {
    let maps = extensions(
        r#"<c:in businessKey="inner"/><c:out sourceExpression="${execution.setVariable('side', 1)}" target="none"/>
        <c:out source="side" target="copy"/><c:out target="seen" sourceExpression="${execution.processInstanceId}
        ${execution.processBusinessKey} ${execution.processDefinitionId} ${execution.currentActivityId}"/>"#,
    );
    let xml = [call("call", "q", &maps), boundary("failed", "call", "error")];
    for ending in [String::new(), end("end", "error a")] {
        let world = run_calling("start > call; failed", &xml, graph("start2 > end", &ending), json!({}));
        let seen = world.variable("seen");
        assert!(seen.as_str().unwrap().split_whitespace().eq(["1", "inner", "q:0:7", "end"]), "{seen}");
        assert_eq!((world.variable("copy"), world.variable("side")), (json!(1), json!(null)));
        world.assert_completed();
    }
}

#[test]
fn all_variables_cross_if_the_model_says_so() {
    let maps = extensions(r#"<c:in variables="all"/><c:out variables="all"/>"#);
    let child = graph("start2 > copy", &set("copy", "twin", "text"));
    let values = json!({"text": "x".repeat(5000)});
    let world = run_calling("start > call", &[call("call", "q", &maps)], child, values);
    assert_eq!(world.variable("twin"), world.variable("text"));
    world.assert_completed();
}

#[test]
fn an_error_rises_through_two_calls_and_ends_both() {
    let maps = extensions(r#"<c:out source="why" target="why"/>"#);
    let middle = graph("start2 > and > deeper; and > side", &call("deeper", "r", &maps));
    let inner = graph("start3 > look > fail", &end("fail", "error b"));
    let xml = [
        call("call", "q", &maps),
        boundary("wrong", "call", "error a"),
        boundary("right", "call", "error b"),
    ];
    let outer = graph("start > call; wrong > never; right > mend", &xml.concat());
    let mut world = World::deploy(&[("p", outer), ("q", middle), ("r", inner)]).started(json!({}));
    assert_eq!(world.complete_with("look", json!({"why": "rust"})).tasks(), "mend");
    assert_eq!(world.variable("why"), "rust");
    world.complete("mend").assert_completed();
}

#[test]
fn an_error_that_no_caller_catches_is_an_incident_in_the_called_instance() {
    let child = graph("start2 > fail", &end("fail", "error b"));
    let xml = [call("call", "q", ""), boundary("wrong", "call", "error a")];
    let world = run_calling("start > call; wrong > never", &xml, child, json!({}));
    assert_eq!((world.incidents(), world.active()), ("fail".into(), "call".into()));
}

#[test]
fn an_escalation_stops_the_called_instance_only_if_its_catcher_interrupts() {
    for (event, tasks) in [
        (beside("heard", "call", "escalation"), "inform mend"),
        (boundary("heard", "call", "escalation"), "inform"),
    ] {
        let child = graph("start2 > warn > mend", &throw("warn", "escalation a"));
        let xml = [call("call", "q", ""), event];
        let mut world = run_calling("start > call; heard > inform", &xml, child, json!({}));
        assert_eq!(world.tasks(), tasks);
        world.complete(tasks).assert_completed();
    }
}

#[test]
fn interrupting_or_cancelling_the_caller_cancels_what_it_called() {
    let xml = [call("call", "q", &times(false, 2)), boundary("late", "call", "timer PT1S")];
    let start = || run_calling("start > call; late > end", &xml, graph("start2 > a", ""), json!({}));
    start().sleep(1).assert_completed();
    let mut world = start();
    world.obey(Command::Cancel).assert_ended(Status::Cancelled);
    assert!(world.send(0, Command::Cancel).is_err());
}

#[test]
fn a_call_that_fails_or_is_cancelled_from_outside_can_be_retried() {
    let xml = [call("call", "${key}", "")];
    let mut world = run_calling("start > call", &xml, graph("start2 > a", ""), json!({"key": "nope"}));
    assert!(world.incident().contains("nope is not deployed"));
    world.set(json!({"key": "q"})).retry().send(1, Command::Cancel).unwrap();
    assert_eq!(world.incidents(), "call");
    world.retry().complete("a").assert_completed();
}

#[test]
fn a_failed_output_is_retried_with_the_callers_variables_and_calls_nothing_again() {
    let maps = extensions(r#"<c:out sourceExpression="${due + 1}" target="tax"/>"#);
    let mut world =
        run_calling("start > call", &[call("call", "q", &maps)], graph("start2 > end2", ""), json!({}));
    assert_eq!(world.set(json!({"due": 1})).retry().variable("tax"), 2);
    assert_eq!(world.instances.len(), 2);
}

#[test]
fn endless_recursion_ends_in_an_incident() {
    let world = run("start > call", &[call("call", "p", "")]);
    assert_eq!((world.instances.len(), world.incidents()), (101, "call".into()));
}

#[test]
fn a_call_stays_in_its_callers_tenant() {
    let xml = [element("callActivity", "call", r#"calledElement="q" c:calledElementTenantId="${to}""#, "")];
    let call_to =
        |tenant| run_calling("start > call", &xml, graph("start2 > end2", ""), json!({"to": tenant}));
    call_to(Some("acme")).assert_completed();
    call_to(None).assert_completed();
    let world = call_to(Some("other"));
    assert!(world.incident().contains("`other`") && world.instances.len() == 1);
}
