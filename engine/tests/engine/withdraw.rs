//! Taking an approval back.

use serde_json::json;
use weir_engine::{Command, TaskAction};

use crate::model::*;
use crate::requests::*;
use crate::world::*;

#[test]
fn only_who_approved_may_and_only_until_somebody_acts() {
    let mut world = run("start > a > job > and > b > end; and > c > d", &[]);
    world.act("a", TaskAction::Claim, "clerk").obey(next("", "clerk")).work("job");
    assert!(world.reject(withdraw("deputy")).contains("`deputy` has completed no such task"));
    assert_eq!((world.obey(withdraw("clerk")).tasks(), world.assignees()), ("a".into(), "clerk".into()));
    world.obey(next("", "clerk")).work("job").act("b", TaskAction::Claim, "deputy");
    assert!(world.reject(withdraw("clerk")).contains("acted on `b`"));
    world.act("b", TaskAction::Unclaim, "deputy").obey(next("c", "deputy"));
    assert!(world.reject(withdraw("clerk")).contains("acted on `c`"));
    assert_eq!(world.obey(withdraw("deputy")).obey(withdraw("clerk")).tasks(), "a");
}

#[test]
fn the_other_branches_approvals_stand() {
    let mut world = run("start > and > a > and2 > last; and > b > and2", &[]);
    assert_eq!(world.obey(next("a", "clerk")).obey(withdraw("clerk")).tasks(), "a b");
    assert!(world.instances[0].visits.iter().any(|it| &*it.element_id == "a" && it.moved.is_some()));
    assert_eq!(world.obey(next("a", "clerk")).obey(next("b", "deputy")).obey(withdraw("clerk")).tasks(), "a");
    world.complete("a last").assert_completed();
}

#[test]
fn in_a_running_loop_only_that_signature_is_taken_back() {
    for (sequential, open) in [(false, "y z"), (true, "y")] {
        let xml = [assigned("sign", "${item}", &each(sequential, ""))];
        let mut world = run_with("start > sign > last", &xml, json!({"items": ["x", "y", "z"]}));
        assert_eq!(world.obey(next("", "x")).obey(next("", "y")).obey(withdraw("y")).assignees(), open);
        world.complete("y");
        assert_eq!(world.send(0, withdraw("x")).is_ok(), !sequential);
        assert_eq!(world.complete(if sequential { "z" } else { "x z" }).tasks(), "last");
        world.reject(withdraw("y"));
        assert!(world.obey(withdraw("z")).assignees().starts_with('x'));
    }
}

#[test]
fn a_task_user_who_approved_nothing_learns_nothing() {
    let mut world = run("start > a > b", &[]);
    let command = Command::Withdraw { element_id: None, compensate: false, by: task_user("deputy", "") };
    assert!(world.complete("a").reject(command).contains("their own tasks"));
}

#[test]
fn a_jump_stands() {
    let mut world = run("start > a > b > c", &[]);
    assert!(world.complete("a").jump("", "c").reject(withdraw("clerk")).contains("has jumped from `b`"));
}
