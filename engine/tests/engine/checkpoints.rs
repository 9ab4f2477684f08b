//! Jobs that wait between attempts, and what is cleaned up when they are cancelled.

use std::time::Duration;

use serde_json::json;
use weir_engine::{Checkpoint, Command, JobOutcome, Retry, Status};

use crate::model::*;
use crate::world::*;

fn pending(seconds: u64, state: serde_json::Value) -> JobOutcome {
    let checkpoint = Checkpoint { state: state.into(), cleanup: Some("undo".into()) };
    JobOutcome::Pending { pause: Duration::from_secs(seconds), checkpoint }
}

#[test]
fn a_checkpoint_reaches_every_later_attempt_and_a_result_needs_no_cleanup() {
    let mut world = run("start > job", &[]);
    assert_eq!(world.input("job").checkpoint, None);
    for round in 0..5 {
        assert!(!world.job("job").1.is_retry);
        assert!(world.finish("job", failed(true)).sleep(1).job("job").1.is_retry);
        assert_eq!(world.finish("job", pending(10, json!(round))).sleep(9).jobs(), "");
        assert_eq!(world.sleep(1).input("job").checkpoint, Some(json!(round).into()));
    }
    assert_eq!(world.finish("job", failed(false)).retry().input("job").checkpoint, Some(json!(4).into()));
    world.work("job").assert_completed();
    assert_eq!(world.cleanups, [""; 0]);
}

#[test]
fn a_job_is_cleaned_up_once_in_whatever_state_it_is_cancelled() {
    let states: [fn(&mut World); 4] = [
        |_| {},
        |world| _ = world.sleep(10),
        |world| _ = world.sleep(10).finish("job", failed(false)),
        |world| {
            let result = finished(world.sleep(10).job("job").1, done());
            world.obey(Command::Suspend).obey(result);
        },
    ];
    for reach in states {
        let mut world = run("start > job", &[]);
        reach(world.finish("job", pending(10, json!("tag"))));
        world.obey(Command::Cancel).assert_ended(Status::Cancelled);
        assert_eq!(world.cleanups, [r#"undo "tag""#]);
    }
}

#[test]
fn a_rollback_and_an_interrupting_event_clean_up_too() {
    let xml = [task("order", ""), boundary("late", "job", "timer PT1M")];
    let begun = || {
        let mut world = run("start > order > job; late > end", &xml);
        world.complete("order").finish("job", pending(100, json!(1)));
        world
    };
    let mut world = begun();
    assert_eq!(world.back("").complete("order").input("job").checkpoint, None);
    assert_eq!(world.cleanups, ["undo 1"]);
    assert_eq!(begun().sleep(60).cleanups, ["undo 1"]);
}

#[test]
fn a_bpmn_error_ends_the_checkpoint_and_a_large_one_is_rejected() {
    let mut world = run("start > job", &[]);
    world.finish("job", pending(0, json!(1))).finish("job", bpmn_error("FULL"));
    assert_eq!(world.retry().input("job").checkpoint, None);
    assert!(world.finish("job", pending(0, json!("x".repeat(5000)))).incident().contains("4096 bytes"));
    assert_eq!(world.cleanups, [""; 0]);
}

#[test]
fn a_failure_that_a_rule_makes_an_error_of_is_cleaned_up() {
    let rule = extensions(r#"<c:errorEventDefinition errorRef="error-a" expression="${true}"/>"#);
    let mut world =
        run("start > job; caught > end", &[job("job", &rule), boundary("caught", "job", "error a")]);
    world.finish("job", pending(0, json!(1))).finish("job", failed(false)).assert_completed();
    assert_eq!(world.cleanups, ["undo 1"]);
}

#[test]
fn a_handler_can_lengthen_the_pause_or_count_attempts_itself() {
    let mut world = run("start > job", &[]);
    let minute = Duration::from_secs(60);
    for _ in 0..2 {
        assert_eq!(world.finish("job", failing(Retry::NotBefore(minute))).sleep(59).jobs(), "");
        world.sleep(1);
    }
    assert_eq!(world.finish("job", failing(Retry::After(minute))).sleep(60).jobs(), "job");
    assert_eq!(world.finish("job", failing(Retry::NotBefore(minute))).incident(), "it broke");
}

#[test]
fn a_failure_is_read_as_it_is_stored_now_and_as_format_1_stored_it() {
    let read = |bytes: Vec<u8>| match rmp_serde::from_slice(&bytes).unwrap() {
        JobOutcome::Failed { retry, .. } => retry,
        other => panic!("{other:?}"),
    };
    for retry in [Retry::Never, Retry::After(Duration::from_millis(1500))] {
        assert_eq!(read(rmp_serde::to_vec_named(&failing(retry)).unwrap()), retry);
    }
    for (flag, retry) in [(true, Retry::ByPolicy), (false, Retry::Never)] {
        let stored = json!({"Failed": {"message": "busy", "retry": flag}});
        assert_eq!(read(rmp_serde::to_vec_named(&stored).unwrap()), retry);
    }
}
