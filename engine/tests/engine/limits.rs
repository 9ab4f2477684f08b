//! Endless loops, long loops and large values.

use serde_json::json;
use weir_engine::limits::*;
use weir_engine::{Command, Rejection, Status};

use crate::model::*;
use crate::world::*;

#[test]
fn a_loop_without_a_wait_yields_and_ends_in_an_incident() {
    let mut world = run("start > and > xor > pass > xor2 > xor ?empty stop; xor2 > end ?else; and > a", &[]);
    assert!(world.instances[0].visits.len() <= 4_000 && !world.view().at_rest);
    assert!(world.sleep(0).incident().contains("without waiting"));
    world.set(json!({"stop": true})).retry().complete("a").assert_completed();
}

#[test]
fn circles_through_events_and_loops_end_in_incidents_too() {
    let echo = handler("echo", "signal a", false, "again", &end("again", "signal a"));
    let forever =
        "<standardLoopCharacteristics><loopCondition>${true}</loopCondition></standardLoopCharacteristics>";
    for (paths, xml) in [
        ("start > shout > a", echo + &throw("shout", "signal a")),
        ("start > again", element("task", "again", "", forever)),
        ("start > xor > many > xor", element("task", "many", "", &times(true, 1000))),
        ("start > xor > and > xor; and > pass > xor", String::new()),
    ] {
        let mut world = run(paths, &[xml]);
        assert_ne!(world.sleep(0).incidents(), "", "{paths}");
        world.obey(Command::Cancel).assert_ended(Status::Cancelled);
    }
}

#[test]
fn long_work_without_a_wait_is_no_circle() {
    let mut world = run("start > sub > end", &[sub("sub", "start2 > end2", &times(true, 40_000))]);
    world.sleep(0).assert_completed();
    assert_eq!(world.instances[0].visits.len(), 120_002);
}

#[test]
fn a_step_does_not_touch_large_variables_that_it_does_not_use() {
    let mut world = run_with(
        "start > job > count > a",
        &[set("count", "n", "n + 1")],
        json!({"n": 0, "big": "x".repeat(1 << 20)}),
    );
    world.bytes = 0;
    assert!(world.work("job").bytes < 2_000, "{}", world.bytes);
}

#[test]
fn a_step_of_a_long_loop_costs_no_more_than_one_of_a_short_loop() {
    for sequential in [true, false] {
        let bytes_per_step = |count: usize| {
            let items: Vec<String> = (0..count).map(|item| format!("item {item}")).collect();
            let mut world =
                run_with("start > job", &[job("job", &each(sequential, ""))], json!({ "items": items }));
            world.sleep(0).bytes = 0;
            (0..400).for_each(|_| _ = world.work("job"));
            let bytes = world.bytes / 400;
            world.obey(Command::Cancel).assert_ended(Status::Cancelled);
            bytes
        };
        let (short, long) = (bytes_per_step(500), bytes_per_step(50_000));
        assert!(long < short * 5 / 4, "{short} and {long}");
    }
}

#[test]
fn too_many_iterations_are_an_incident() {
    let world = run("start > job", &[job("job", &times(false, MAX_ITERATIONS as usize + 1))]);
    assert!(world.incident().contains("the limit is 100000"));
}

#[test]
fn too_large_a_value_is_rejected_from_a_person_and_an_incident_from_a_job() {
    let mut world = run("start > job", &[]);
    let huge = json!({"fine": 1, "huge": "x".repeat(MAX_VARIABLE_BYTES)});
    let verdict = world.send(0, Command::SetVariables { variables: variables(huge.clone()) });
    assert!(matches!(verdict, Err(Rejection::Invalid(_))));
    assert!(world.finish("job", returning(huge)).incident().contains("`huge`"));
    assert_eq!(world.variable("fine"), json!(null));
}
