//! Compensation and transactions.

use serde_json::json;

use crate::model::*;
use crate::world::*;

#[test]
fn completed_activities_are_undone_one_by_one_in_reverse_order_of_completion() {
    let xml =
        [undo("a"), undo("b"), undo("never"), throw("undo", "compensate"), throw("twice", "compensate")];
    let mut world = run("start > and > a > and2 > undo > twice > sorry > never; and > b > and2", &xml);
    assert_eq!(world.complete("b a").tasks(), "un-a");
    assert_eq!(world.complete("un-a").tasks(), "un-b");
    world.complete("un-b sorry never").assert_completed();
}

#[test]
fn one_activity_can_be_undone_alone() {
    let xml = [undo("a"), undo("b"), throw("undo", "compensate a"), end("rest", "compensate")];
    let mut world = run("start > a > b > undo > pause > rest", &xml);
    world.complete("a b un-a pause un-b").assert_completed();
}

#[test]
fn each_iteration_is_undone_with_its_own_variables() {
    let inner = sub("sub", "start2 > b", &(each(true, "") + &undo("b")));
    let xml = [task("a", &each(true, "")), undo("a"), inner, end("undo", "compensate")];
    let mut world = run_with("start > a > sub > undo", &xml, json!({"items": ["x", "y"]}));
    world.complete("a a b b");
    for (task, item) in [("un-b", "y"), ("un-b", "x"), ("un-a", "y"), ("un-a", "x")] {
        assert_eq!((world.tasks(), world.assignees()), (task.into(), item.into()));
        world.complete(task);
    }
    world.assert_completed();
}

#[test]
fn a_compensation_event_subprocess_takes_over_and_may_undo_the_content() {
    let own = handler("own", "compensate", true, "warn > inner", &end("inner", "compensate"));
    let xml = [sub("sub", "start2 > a", &(undo("a") + &own)), end("undo", "compensate")];
    let mut world = run("start > sub > undo", &xml);
    assert_eq!(world.complete("a").tasks(), "warn");
    world.complete("warn un-a").assert_completed();
}

#[test]
fn an_error_event_subprocess_compensates_the_activities_around_it() {
    let xml = [undo("a"), handler("tidy", "error", true, "undo", &end("undo", "compensate"))];
    run("start > a > job", &xml)
        .complete("a")
        .finish("job", bpmn_error("x"))
        .complete("un-a")
        .assert_completed();
}

#[test]
fn a_cancelled_transaction_stops_compensates_and_leaves_by_its_boundary_event() {
    let inner = [undo("a"), undo("b"), undo("wrap"), end("quit", "cancel")].concat();
    let content = graph("start2 > a > b > and > ask > quit; and > wrap", &inner);
    let xml = [element("transaction", "buy", "", &content), boundary("cancelled", "buy", "cancel")];
    let mut world = run("start > buy > never; cancelled > end", &xml);
    assert_eq!(world.complete("a b ask").tasks(), "un-b");
    world.complete("un-b un-a").assert_completed();
    assert!(world.trace().ends_with("ask !wrap un-b un-a quit !buy cancelled end"), "{}", world.trace());
}

#[test]
fn a_long_record_is_undone_in_order_or_freed() {
    let xml = [job("job", &each(true, "")), undo("job"), end("undo", "compensate")];
    for undoes in [true, false] {
        let values = json!({"items": (0..300).collect::<Vec<_>>(), "undoes": undoes});
        let mut world = run_with("start > job > xor > undo ?undoes; xor > end ?else", &xml, values);
        (0..300).for_each(|_| _ = world.work("job"));
        (0..300).rev().filter(|_| undoes).for_each(|item| _ = world.complete(&item.to_string()));
        world.assert_completed();
    }
}
