//! Errors and escalations within one instance.

use serde_json::json;

use crate::model::*;
use crate::world::*;

#[test]
fn an_error_goes_to_the_innermost_catcher_and_to_its_code_before_a_catch_all() {
    let inner = [boundary("any", "job", "error"), boundary("exact", "job", "error a")].concat();
    let xml =
        [sub("sub", "start2 > job; any > one; exact > two", &inner), boundary("outer", "sub", "error b")];
    for (code, task) in [("a", "two"), ("b", "one")] {
        assert_eq!(run("start > sub; outer > three", &xml).finish("job", bpmn_error(code)).tasks(), task);
    }
}

#[test]
fn a_catcher_gets_the_code_and_the_message() {
    let event = r#"<errorEventDefinition c:errorCodeVariable="code" c:errorMessageVariable="why"/>"#;
    let mut world = run("start > job; failed > a", &[boundary("failed", "job", event)]);
    world.finish("job", bpmn_error("x"));
    assert_eq!((world.variable("code"), world.variable("why")), (json!("x"), json!("no luck")));
}

#[test]
fn an_event_subprocess_comes_before_the_boundary_and_can_throw_on_to_it() {
    let inner =
        end("fail", "error a") + &handler("tidy", "error", true, "sweep > again", &end("again", "error a"));
    let xml = [sub("sub", "start2 > fail", &inner), boundary("failed", "sub", "error a")];
    let mut world = run("start > sub > never; failed > end", &xml);
    world.complete("sweep").assert_completed();
    assert_eq!(world.trace(), "start start2 fail on-tidy sweep again !tidy !sub failed end");
}

#[test]
fn an_uncaught_error_is_an_incident_where_it_is_thrown() {
    let mut world = run("start > and > fail; and > job; and > other", &[end("fail", "error a")]);
    assert_eq!(world.finish("job", bpmn_error("x")).incidents(), "fail job");
    assert_eq!(world.retry().retry().jobs(), "job");
    assert_eq!((world.incidents(), world.tasks()), ("fail".into(), "other".into()));
}

#[test]
fn cancelling_a_scope_closes_its_incidents() {
    let xml =
        [sub("sub", "start2 > bad", &set("bad", "x", "unset + 1")), boundary("stop", "sub", "message a")];
    let mut world = run("start > sub; stop > end", &xml);
    assert_eq!(world.incidents(), "bad");
    world.message("a").assert_completed();
}

#[test]
fn only_an_interrupting_escalation_stops_the_subprocess() {
    let inner = throw("warn", "escalation a") + &end("quit", "escalation b");
    let xml = [
        sub("sub", "start2 > and > look > warn > mend > quit; and > parts", &inner),
        beside("warned", "sub", "escalation a"),
        boundary("beaten", "sub", "escalation b"),
    ];
    let mut world = run("start > sub > never; warned > inform; beaten > relieve", &xml);
    assert_eq!(world.complete("look").tasks(), "inform mend parts");
    world.complete("mend inform relieve").assert_completed();
}

#[test]
fn an_escalation_that_nobody_catches_has_no_effect() {
    assert_eq!(run("start > warn > a", &[throw("warn", "escalation a")]).tasks(), "a");
}

#[test]
fn an_end_listener_that_throws_to_its_own_boundary_is_not_run_again() {
    let listeners = extensions(
        r#"<c:executionListener event="end" class="first"/><c:executionListener event="end" class="second"/>"#,
    );
    let xml = [element("task", "work", "", &listeners), boundary("failed", "work", "error")];
    let mut world = run("start > work; failed > a", &xml);
    assert_eq!(world.finish("first", bpmn_error("x")).jobs(), "second");
    assert_eq!(world.work("second").tasks(), "a");
}
