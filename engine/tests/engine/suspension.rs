//! A suspended instance stands still and loses nothing.

use serde_json::json;
use weir_engine::{Command, Status};

use crate::model::*;
use crate::requests::*;
use crate::world::*;

#[test]
fn what_comes_meanwhile_is_applied_on_resuming() {
    let xml = [catch("due", "timer PT1S"), catch("told", "message a"), catch("ready", "when go")];
    let mut world =
        run("start > and > a; and > job > b; and > due > c; and > told > d; and > ready > e", &xml);
    let (result, before) = (finished(world.job("job").1, done()), world.active());
    let subscription = *world.instances[0].subscriptions.keys().next().unwrap();
    world
        .obey(Command::Suspend)
        .obey(result)
        .sleep(5)
        .message_with("a", json!({"n": 1}))
        .set(json!({"go": true}));
    world.reject(Command::Trigger { subscription, variables: Default::default() });
    assert!(world.reject(next("a", "clerk")).contains("suspended"));
    assert_eq!((world.active(), world.variable("n")), (before, json!(null)));
    assert!(world.instances[0].subscriptions.is_empty() && world.instances[0].jobs.is_empty());
    assert_eq!((world.obey(Command::Resume).tasks(), world.variable("n")), ("a b c d e".into(), json!(1)));
}

#[test]
fn called_instances_are_suspended_and_get_their_jobs_back() {
    let called = graph("start2 > job > job2", "");
    let mut world = run_calling("start > call", &[call("call", "q", "")], called, json!({}));
    let result = finished(world.job("job").1, done());
    world.obey(Command::Suspend).send(1, result).unwrap();
    assert_eq!(world.jobs(), "");
    world.obey(Command::Resume).obey(Command::Suspend).obey(Command::Resume).work("job2").assert_completed();
}

#[test]
fn a_suspended_instance_can_be_cancelled() {
    let mut world = run("start > a", &[handler("note", "message a", false, "b", "")]);
    world.obey(Command::Suspend);
    (0..3).for_each(|_| _ = world.message_with("a", json!({"text": "x".repeat(3000)})));
    world.obey(Command::Cancel).assert_ended(Status::Cancelled);
}

#[test]
fn a_suspended_instance_ends_when_its_caller_moves_on() {
    let called = graph("start2 > b", "");
    let mut world = run_calling("start > call > a", &[call("call", "q", "")], called, json!({}));
    world.obey_at(1, Command::Suspend).jump("", "a").complete("a").assert_completed();
}
