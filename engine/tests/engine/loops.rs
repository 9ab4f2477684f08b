//! Multi-instance activities and standard loops.

use serde_json::json;

use crate::model::*;
use crate::world::*;

fn vote(sequential: bool, until: &str) -> String {
    assigned("vote", "${item}${loopCounter}", &each(sequential, until))
}

#[test]
fn the_completion_condition_cancels_the_rest_and_the_flow_goes_on_once() {
    let xml = [vote(false, "nrOfCompletedInstances / nrOfInstances ge 0.5 and nrOfActiveInstances == 2")];
    let mut world = run_with("start > vote > a", &xml, json!({"items": ["n", "s", "e", "w"]}));
    assert_eq!((world.assignees(), world.active()), ("e2 n0 s1 w3".into(), "vote vote vote vote".into()));
    assert_eq!(world.complete("s1 w3").trace(), "start vote vote !vote !vote");
    world.complete("a").assert_completed();
}

#[test]
fn a_failed_completion_condition_leaves_the_other_iterations_open() {
    let mut world = run_with("start > vote", &[vote(false, "enough")], json!({"items": ["a", "b", "c"]}));
    assert_eq!((world.complete("a0").incidents(), world.assignees()), ("vote".into(), "b1 c2".into()));
    world.set(json!({"enough": true})).retry().assert_completed();
}

#[test]
fn an_empty_collection_is_skipped() {
    for sequential in [true, false] {
        let xml = [vote(sequential, ""), sub("sub", "start2 > never", &each(sequential, ""))];
        assert_eq!(run_with("start > vote > sub > end", &xml, json!({"items": []})).trace(), "start end");
    }
}

#[test]
fn a_loop_keeps_the_collection_that_it_began_with() {
    let mut world = run_with("start > vote", &[vote(true, "")], json!({"items": ["a", "b"]}));
    world
        .set(json!({"items": []}))
        .complete("a0")
        .set(json!({"items": [1, 2, 3]}))
        .complete("b1")
        .assert_completed();
}

#[test]
fn a_collection_that_is_no_list_is_an_incident() {
    for items in [json!(null), json!(5), json!("text")] {
        let mut world = run_with("start > vote", &[vote(false, "")], json!({ "items": items }));
        assert_eq!((world.incidents(), world.active()), ("vote".into(), "vote".into()));
        assert_eq!(world.set(json!({"items": "named", "named": ["a"]})).retry().assignees(), "a0");
    }
}

#[test]
fn a_boundary_event_is_armed_once_and_interrupts_the_whole_loop() {
    for sequential in [true, false] {
        let xml = [
            job("job", &times(sequential, 70)),
            boundary("late", "job", "timer PT2S"),
            boundary("failed", "job", "error"),
        ];
        let paths = "start > job > never; late > end; failed > end";
        let mut world = run(paths, &xml);
        assert_eq!(world.sleep(1).work("job").instances[0].timers.len(), 1);
        world.sleep(1).assert_completed();
        assert_eq!(world.count("!job"), if sequential { 1 } else { 69 });
        run(paths, &xml).finish("job", bpmn_error("x")).assert_completed();
    }
}

#[test]
fn a_terminate_event_or_an_event_subprocess_ends_just_its_iteration() {
    let inner = times(false, 3) + &end("stop", "terminate") + &handler("tidy", "error", true, "end2", "");
    let mut world = run("start > sub", &[sub("sub", "start2 > and > a > stop; and > job", &inner)]);
    assert_eq!(world.complete("a").finish("job", bpmn_error("x")).active(), "a job");
    world.complete("a").assert_completed();
}

#[test]
fn iterations_have_their_own_inputs_and_local_variables() {
    let remember = service("note", r#"c:expression="${execution.setVariableLocal('mine', twice)}""#, "");
    let inner = mappings(&[("twice", "item * 2")], &[("sum", "sum + mine")]) + &each(false, "") + &remember;
    let mut world = run_with(
        "start > sub",
        &[sub("sub", "start2 > note > a", &inner)],
        json!({"items": [1, 2], "sum": 0}),
    );
    assert_eq!(json!(world.complete("a a").view().variables), json!({"items": [1, 2], "sum": 6}));
}

#[test]
fn signals_and_conditions_reach_iterations_that_are_stored_apart() {
    let inner = times(false, 100) + &catch("heard", "signal a") + &catch("ready", "when go");
    let xml = [sub("sub", "start2 > heard > ready", &inner), throw("shout", "signal a")];
    let mut world = run("start > and > sub; and > a > shout", &xml);
    assert_eq!(world.complete("a").count("heard"), 100);
    world.set(json!({"go": true})).assert_completed();
}

#[test]
fn nested_parallel_loops_run_every_combination() {
    let mut world = run(
        "start > sub",
        &[sub("sub", "start2 > job", &(times(false, 40) + &job("job", &times(false, 3))))],
    );
    assert_eq!(world.instances[0].jobs.len(), 120);
    (0..120).for_each(|_| _ = world.work("job"));
    world.assert_completed();
}

#[test]
fn a_standard_loop_tests_before_or_after_and_stops_at_its_maximum() {
    for (attributes, test, count) in [
        ("", "false", 1),
        (r#"testBefore="true""#, "false", 0),
        ("", "loopCounter lt 3", 3),
        (r#"loopMaximum="5""#, "true", 5),
    ] {
        let repeat = format!(
            "<standardLoopCharacteristics {attributes}><loopCondition>${{{test}}}</loopCondition></standardLoopCharacteristics>"
        );
        let world = run("start > again", &[element("task", "again", "", &repeat)]);
        assert_eq!(world.count("again"), count);
        world.assert_completed();
    }
}
