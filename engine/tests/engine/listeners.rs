//! Execution listeners and task listeners.

use serde_json::json;
use weir_engine::{Command, Status};

use crate::model::*;
use crate::world::*;

/// Listeners that append `{name}.{event}` to the variable `log`.
fn logging(name: &str, events: &str) -> String {
    let listener = |event| {
        let tag =
            if ["start", "end", "take"].contains(&event) { "executionListener" } else { "taskListener" };
        format!(
            r#"<c:{tag} event="{event}" expression="${{execution.setVariable('log', log.concat(' {name}.{event}'))}}"/>"#
        )
    };
    extensions(&events.split(' ').map(listener).collect::<String>())
}

fn classed(event: &str) -> String {
    extensions(&format!(r#"<c:executionListener event="{event}" class="Listener"/>"#))
}

#[test]
fn listeners_run_once_each_in_order() {
    let flow = element("sequenceFlow", "f", r#"sourceRef="start" targetRef="a""#, &logging("f", "take"));
    let a = assigned("a", "bo", &logging("a", "end complete delete assignment create start"));
    let mut world = run_with("start; a", &[logging("p", "start end"), flow, a], json!({"log": ""}));
    assert_eq!(
        world.complete("a").variable("log"),
        " p.start f.take a.start a.create a.assignment a.complete a.end p.end"
    );
}

#[test]
fn an_interrupted_scope_runs_its_listeners_from_the_inside_out_before_the_path_goes_on() {
    let inner = logging("sub", "end") + &task("a", &logging("a", "end complete delete assignment"));
    let xml = [
        sub("sub", "start2 > a", &inner),
        boundary("late", "sub", "timer PT1S"),
        task("b", &logging("b", "start")),
    ];
    let mut world = run_with("start > sub; late > b", &xml, json!({"log": ""}));
    assert_eq!(world.sleep(1).variable("log"), " a.delete a.end sub.end b.start");
}

#[test]
fn the_path_after_an_interruption_waits_for_a_listeners_job() {
    let mut world =
        run("start > a; late > b", &[task("a", &classed("end")), boundary("late", "a", "timer PT1S")]);
    assert_eq!((world.sleep(1).tasks(), world.active()), (String::new(), String::new()));
    world.work("Listener").complete("b").assert_completed();
}

#[test]
fn a_task_that_was_completed_in_time_is_not_interrupted_while_its_listener_runs() {
    let listener = extensions(r#"<c:taskListener event="complete" class="Listener"/>"#);
    let mut world =
        run("start > a > b; late > never", &[task("a", &listener), boundary("late", "a", "timer PT1S")]);
    assert_eq!(world.complete("a").sleep(5).work("Listener").tasks(), "b");
}

#[test]
fn a_listeners_error_is_caught_like_the_activitys_own() {
    let mut world =
        run("start > a; failed > b", &[task("a", &classed("start")), boundary("failed", "a", "error")]);
    assert_eq!(world.finish("Listener", bpmn_error("x")).tasks(), "b");
}

#[test]
fn a_failed_listener_is_retried_without_those_before_it() {
    let both = logging("a", "start")
        .replace("</ext", r#"<c:executionListener event="start" expression="${n + 1}"/></ext"#);
    let mut world = run_with("start > a", &[task("a", &both)], json!({"log": ""}));
    assert_eq!(world.incidents(), "a");
    assert_eq!(world.set(json!({"n": 1})).retry().variable("log"), " a.start");
}

#[test]
fn cancelling_an_instance_runs_expression_listeners_and_waits_for_no_job() {
    let xml = [logging("p", "end"), task("a", &logging("a", "delete")), task("b", &classed("end"))];
    let mut world = run_with("start > and > a; and > b", &xml, json!({"log": ""}));
    world.obey(Command::Cancel).assert_ended(Status::Cancelled);
    assert_eq!(world.variable("log"), " a.delete p.end");
}

#[test]
fn a_listeners_handler_is_told_the_event_and_the_task() {
    let listener = extensions(r#"<c:taskListener event="assignment" class="Listener"/>"#);
    let input = run("start > a", &[assigned("a", "bo", &listener)]).input("Listener");
    assert_eq!((input.event, input.task.unwrap().assignee.as_deref()), (Some("assignment"), Some("bo")));
}
