//! Jumps, and those that are rejected.

use serde_json::json;
use weir_engine::Command;

use crate::model::*;
use crate::requests::*;
use crate::world::*;

const BLOCK: &str = "start > draft > and > a1 > a2 > and2 > sign > end; and > b > and2";

#[test]
fn it_leaves_no_timer_or_subscription_and_sets_variables_for_a_gateway() {
    let xml = [boundary("late", "a", "timer PT1S"), boundary("told", "a", "message a")];
    let mut world = run("start > a > xor > yes ?good; xor > no ?else; late > end; told > end", &xml);
    let variables = variables(json!({"good": true}));
    world.obey(Command::Jump { from: at(""), to: "xor".into(), variables, by: by("clerk") });
    assert_eq!(
        (world.tasks(), world.instances[0].timers.len(), &world.instances[0].keys),
        ("yes".into(), 0, &None)
    );
    assert_eq!(world.jump("", "a").instances[0].timers.len(), 1);
    assert!(world.reject(jump("", "nowhere")).contains("no element"));
    assert!(world.reject(jump("", "late")).contains("is an event"));
}

#[test]
fn into_one_branch_or_a_sibling_is_rejected() {
    let mut world = run(BLOCK, &[]);
    assert!(
        world.reject(jump("", "a2")).contains("the join `and2` would wait for ever for the branch from `b`")
    );
    assert!(world.jump("", "and").reject(jump("a1", "b")).contains("runs beside"));
    world.complete("b").reject(jump("a1", "b"));
    world.complete("a1 a2").reject(jump("", "b"));
}

#[test]
fn within_a_branch_it_leaves_the_siblings_and_out_of_the_block_it_cancels_them() {
    let mut world = run(BLOCK, &[]);
    assert_eq!(world.complete("draft").jump("a1", "a2").tasks(), "a2 b");
    assert_eq!(world.jump("b", "draft").tasks(), "draft");
    assert_eq!(world.complete("draft b").jump("", "sign").tasks(), "sign");
    assert_eq!(world.jump("", "and").jump("", "sign").tasks(), "sign");
    world.complete("sign").assert_completed();
}

#[test]
fn a_branch_waits_at_its_own_join_and_any_other_token_passes_it() {
    let mut world = run(BLOCK, &[]);
    assert_eq!(world.complete("draft").jump("a1", "and2").tasks(), "b");
    assert_eq!(world.complete("b").jump("", "draft").jump("", "and2").tasks(), "sign");
}

#[test]
fn out_of_an_inner_block_it_leaves_the_outer_siblings_even_within_a_loop() {
    let paths = "start > xor > and > a > and2 > b > and3 > c > and4 > last > xor2 > xor ?again; and2 > d > and3; \
        and > e > xor3 > and4 ?again; xor3 > mend ?else > e; xor2 > end ?else";
    let mut world = run_with(paths, &[], json!({"again": false}));
    assert_eq!(world.complete("a e").jump("b", "c").tasks(), "c mend");
    world.reject(jump("c", "b"));
    assert_eq!(world.jump("c", "a").jump("mend", "last").tasks(), "last");
    world.complete("last").assert_completed();
}

#[test]
fn siblings_go_when_it_leaves_by_a_side_exit_or_a_fork_has_no_join() {
    let xml = [boundary("late", "b", "timer PT1S")];
    assert_eq!(
        run(&format!("{BLOCK}; late > chase"), &xml).complete("draft").jump("b", "chase").tasks(),
        "chase"
    );
    let mut world = run_with("start > xor > and ?go > a; and > b; xor > c ?else", &[], json!({"go": true}));
    world.reject(jump("a", "b"));
    assert_eq!(world.jump("a", "c").tasks(), "c");
}

#[test]
fn a_branch_that_loops_back_before_its_fork_doubles_nothing() {
    let mut world =
        run("start > draft > and > a > xor > and2 ?true > sign; xor > draft ?else; and > b > and2", &[]);
    world.reject(jump("", "a"));
    assert_eq!(world.complete("draft").jump("a", "draft").tasks(), "draft");
    assert_eq!(world.complete("draft").jump("a", "sign").tasks(), "sign");
}

#[test]
fn one_branch_of_an_inclusive_block_is_enough() {
    let mut world = run("start > draft > or > a > or2 > last; or > b > or2", &[]);
    assert_eq!(world.jump("", "b").complete("b").tasks(), "last");
    assert_eq!(world.jump("", "or").jump("a", "last").tasks(), "last");
}

#[test]
fn into_subprocesses_it_creates_their_scopes_and_arms_their_events() {
    let listener = extensions(r#"<c:executionListener event="start" class="hello"/>"#);
    let inner = sub("inner", "start3 > a > b > and > c > and2; and > d > and2", &listener);
    let xml = [sub("outer", "start2 > inner > e", &inner), boundary("recall", "outer", "message a")];
    let mut world = run("start > draft > outer > last; recall > shred", &xml);
    assert!(world.reject(jump("", "c")).contains("`and2`"));
    assert_eq!(world.jump("", "b").work("hello").tasks(), "b");
    assert_eq!(world.jump("", "e").complete("e").tasks(), "last");
    assert_eq!((world.count("!inner"), world.count("outer"), world.count("start2")), (1, 1, 0));
    assert_eq!(world.jump("", "a").message("a").tasks(), "shred");
    world.complete("shred").assert_completed();
}

#[test]
fn into_and_out_of_an_interrupting_event_subprocess() {
    let mut world = run(BLOCK, &[handler("stop", "message a", true, "tidy", "")]);
    assert_eq!(world.complete("draft").jump("b", "tidy").tasks(), "tidy");
    assert!(world.instances[0].subscriptions.is_empty());
    assert_eq!(world.jump("", "sign").message("a").tasks(), "tidy");
}

#[test]
fn a_loop_is_left_and_entered_as_a_whole() {
    let xml = [task("sign", &times(false, 3)), sub("sub", "start2 > a > b", &times(false, 2))];
    let mut world = run("start > sign > sub > last", &xml);
    assert!(world.reject(jump("sign", "b")).contains("inside the loop `sub`"));
    assert_eq!(world.jump("sign", "sub").complete("a").jump("b", "a").tasks(), "a a");
    world.jump("sub", "last").complete("last").assert_completed();
}

#[test]
fn it_rescues_an_instance_from_an_incident() {
    let mut world = run("start > xor > a > and > last; xor > b > and", &[]);
    assert_eq!(world.complete("a").incidents(), "and");
    world.jump("", "last").complete("last").assert_completed();
}

#[test]
fn a_rollback_returns_to_where_it_came_from() {
    let mut world = run(BLOCK, &[]);
    assert_eq!(world.complete("draft b").jump("a1", "sign").back("").tasks(), "a1");
    assert_eq!(world.jump("a1", "a2").back("a2").back("a1").tasks(), "draft");
    world.complete("draft a1 a2 b sign").assert_completed();
}

#[test]
fn targets_are_the_legal_jumps() {
    let mut world = run(BLOCK, &[]);
    let listed = world.complete("draft").targets("b").jump.into_iter();
    let listed = listed.map(|it| format!("{}-{}", it.to, it.cancels.len()));
    assert_eq!(sorted(listed), "and-2 and2-1 b-1 draft-2 sign-2");
}

#[test]
fn a_wide_fork_has_few_targets() {
    let branches: String = (0..200).map(|n| format!("; and > a{n} > b{n} > and2")).collect();
    let mut world = run(&format!("start > and; and2 > last{branches}"), &[]);
    assert_eq!(sorted(world.targets("a7").jump.iter().map(|it| &it.to)), "a7 and and2 b7 last");
    assert_eq!(world.jump("a7", "last").tasks(), "last");
}

#[test]
fn branches_that_conditional_flows_opened_are_siblings_too() {
    let mut world = run("start > a > b1 ?true > b2 > or > last; a > c ?true > or", &[]);
    assert!(world.complete("a").reject(jump("b1", "c")).contains("runs beside"));
    assert_eq!(world.jump("b1", "b2").tasks(), "b2 c");
    assert_eq!(world.jump("b2", "last").tasks(), "last");
}

#[test]
fn a_side_exit_of_another_branch_does_not_bar_the_way_forward() {
    let paths = "start > and > a > xor > and2 ?true > b > xor2 > last; xor > xor2 ?else; and > c > and2";
    assert_eq!(run(paths, &[]).jump("c", "last").tasks(), "last");
}

#[test]
fn a_reject_flow_in_one_branch_does_not_bar_the_other_from_leaving() {
    let paths = "start > draft > and > a > xor > and2 ?true > sign; xor > draft ?else; and > b > and2";
    for (to, tasks) in [("sign", "sign"), ("draft", "draft"), ("and", "a b")] {
        assert_eq!(run(paths, &[]).complete("draft").jump("b", to).tasks(), tasks);
        assert_eq!(run(paths, &[]).complete("draft a").jump("b", to).tasks(), tasks);
    }
}
