//! Gateways and sequence flows.

use serde_json::json;

use crate::model::*;
use crate::world::*;

#[test]
fn an_exclusive_gateway_takes_the_first_flow_that_holds_or_else_its_default() {
    let paths = "start > xor > other ?else; xor > big ?n gt 9; xor > some ?n gt 0";
    for (n, task) in [(10, "big"), (1, "some"), (0, "other")] {
        assert_eq!(run_with(paths, &[], json!({ "n": n })).tasks(), task);
    }
}

#[test]
fn a_gateway_that_cannot_choose_has_an_incident_until_its_variable_is_corrected() {
    let mut world = run("start > and > xor > big ?n gt 9; and > other", &[]);
    assert_eq!((world.incidents(), world.tasks()), ("xor".into(), "other".into()));
    assert!(world.set(json!({"n": 1})).retry().incident().contains("no condition holds"));
    assert_eq!(world.set(json!({"n": 10})).retry().tasks(), "big other");
    assert_eq!(world.count("xor"), 1);
}

#[test]
fn an_activity_takes_all_flows_that_are_open_or_else_its_default() {
    let paths = "start > pass > some ?n gt 1; pass > big ?n gt 9; pass > small ?else";
    assert_eq!(run_with(paths, &[], json!({"n": 1})).tasks(), "small");
    assert_eq!(run_with(paths, &[], json!({"n": 10})).tasks(), "big some");
    assert_eq!(run("start > pass > always; pass > small ?else", &[]).tasks(), "always");
}

#[test]
fn a_condition_waits_for_its_bean_and_asks_each_only_once() {
    let mut world = run_with("start > xor > a ?risk.high(n); xor > b ?risk.low(n)", &[], json!({"n": 3}));
    assert_eq!(world.input("risk.high").arguments, [json!(3).into()]);
    assert_eq!(world.answer("risk.high", json!(false)).answer("risk.low", json!(true)).tasks(), "b");
}

#[test]
fn a_condition_that_is_neither_true_nor_false_is_named_in_the_incident() {
    let mut world = run("start > xor > a ?risk.high(); xor > b ?else", &[]);
    assert!(world.work("risk.high").incident().starts_with("the condition of the flow `xor-a-0`: "));
}

#[test]
fn a_parallel_join_needs_a_token_on_each_flow_however_many_come_on_one() {
    let mut world = run("start > and > a > xor > and2 > after; and > b > xor; and > c > and2", &[]);
    assert_eq!(world.complete("a b").tasks(), "c");
    assert_eq!(world.complete("c").tasks(), "after");
}

#[test]
fn a_parallel_join_counts_flows_and_not_tokens_that_come_in_one_step() {
    let twice = "and > pass > xor > and2; and > pass2 > xor";
    let others = "and > pass3 > and2; and > pass4 > and2";
    let mut world = run(&format!("start > and > a > and2 > after; {twice}; {others}"), &[]);
    assert_eq!(world.tasks(), "a");
    assert_eq!(world.complete("a").tasks(), "after");
    assert_eq!(run(&format!("start > and > and2 > after; {twice}; {others}"), &[]).tasks(), "after");
}

#[test]
fn a_parallel_join_waits_for_a_branch_with_its_own_fork_and_join() {
    let mut world = run("start > and > and4 > after; and > and2 > a > and3 > and4; and2 > b > and3", &[]);
    assert_eq!(world.complete("a").tasks(), "b");
    world.complete("b after").assert_completed();
}

#[test]
fn a_token_that_loops_back_to_a_parallel_join_waits_for_a_new_partner() {
    let paths = "start > and > a > xor > and2 > c > xor3 > end ?else; and > b > xor; and > xor2 > and2; xor3 > xor2 ?more";
    let mut world = run(paths, &[]);
    assert_eq!(world.complete("a").complete_with("c", json!({"more": true})).tasks(), "b");
    world.complete("b").complete_with("c", json!({"more": false})).assert_completed();
}

#[test]
fn a_join_that_can_never_fire_is_an_incident() {
    let mut world = run("start > xor > a ?true > and > end; xor > b ?else > and", &[]);
    assert_eq!(world.complete("a").incidents(), "and");
    assert!(world.retry().incident().contains("`b-and-1`"));
}

#[test]
fn branches_that_end_in_one_step_end_the_instance_once() {
    let mut world = run("start > and > job1 > end1; and > job2 > end2", &[]);
    let commands = ["job1", "job2"].map(|name| finished(world.job(name).1, done()));
    assert_eq!(world.step(0, &commands), [Ok(()), Ok(())]);
    assert_eq!(world.trace(), "start and job1 end1 job2 end2");
    world.assert_completed();
}

#[test]
fn an_inclusive_join_waits_only_for_the_branches_of_this_pass() {
    let paths = "start > plan > or > a ?x > or2 > check > xor > plan ?again; or > b ?y > or2; or > c ?else > or2; xor > end ?else";
    let mut world = run(paths, &[]);
    assert_eq!(
        world.complete_with("plan", json!({"x": true, "y": true, "again": true})).complete("a").tasks(),
        "b"
    );
    assert_eq!(
        world.complete("b check").complete_with("plan", json!({"x": false})).complete("b").tasks(),
        "check"
    );
    world.complete("check").complete_with("plan", json!({"y": false, "again": false}));
    world.complete("c check").assert_completed();
}

#[test]
fn an_inclusive_join_fires_when_the_last_token_that_could_come_turns_away() {
    let paths = "start > or > a > or2 > after; or > job > or2; failed > other";
    let mut world = run(paths, &[boundary("failed", "job", "error")]);
    assert_eq!(world.complete("a").tasks(), "");
    assert_eq!(world.finish("job", bpmn_error("x")).tasks(), "after other");
}

#[test]
fn an_inclusive_join_waits_for_what_may_come_by_a_boundary_event_or_a_link() {
    let xml = [boundary("late", "b", "timer PT1S"), throw("go", "link x"), catch("come", "link x")];
    let mut world = run("start > and > a > or > after; and > b; late > go; come > c > or", &xml);
    assert_eq!(world.complete("a").tasks(), "b");
    assert_eq!(world.sleep(1).tasks(), "c");
    assert_eq!(world.complete("c").tasks(), "after");
}

#[test]
fn an_inclusive_join_in_a_loop_does_not_wait_for_tokens_that_are_past_it() {
    let paths = "start > xor > and > or > a ?true > or2 > and2 > c > xor2 > xor ?again; or > b ?false > or2; and > d > and2; xor2 > end ?else";
    let mut world = run_with(paths, &[], json!({"again": false}));
    world.complete("d a c").assert_completed();
}

#[test]
fn an_inclusive_join_waits_for_a_branch_that_may_also_go_back_before_the_split() {
    let paths = "start > xor > or > a > or2 > after; or > b > xor2 > or2 ?else; xor2 > xor ?redo";
    let mut world = run_with(paths, &[], json!({"redo": false}));
    assert_eq!(world.complete("a").tasks(), "b");
    world.complete("b after").assert_completed();
}

#[test]
fn the_first_event_after_an_event_based_gateway_wins() {
    let xml = [catch("paid", "message a"), catch("halted", "signal a"), catch("late", "timer PT1S")];
    let paths = "start > first > paid > ship; first > halted > stop; first > late > chase";
    let mut world = run(paths, &xml);
    assert_eq!((world.active(), world.view().at_rest), ("first".into(), true));
    world.message("a").signal("a").sleep(2).complete("ship").assert_completed();
    assert_eq!(world.trace(), "start first paid ship");
    assert_eq!(run(paths, &xml).sleep(1).tasks(), "chase");
}

#[test]
fn links_lead_forwards_and_backwards() {
    let xml =
        [throw("on", "link x"), catch("there", "link x"), throw("back", "link y"), catch("here", "link y")];
    let mut world = run("start > a > on; there > xor > back ?again; xor > end ?else; here > a", &xml);
    world.complete_with("a", json!({"again": true})).complete_with("a", json!({"again": false}));
    assert_eq!(world.trace(), "start a on there xor back here a on there xor end");
}
