//! The stored format, read as `docs/internals/state.md` describes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use weir_engine::{Command, Json, PartId, Saved, Status, Step, StepBudget, ValueType, View, view};

use crate::model::*;
use crate::requests::*;
use crate::world::*;

#[derive(Deserialize)]
struct Head {
    tokens: BTreeMap<i64, IgnoredAny>,
}

pub fn token_count(head: &[u8]) -> usize {
    rmp_serde::from_slice::<Head>(head).unwrap().tokens.len()
}

#[test]
fn a_newer_format_is_rejected_by_name() {
    let world = run("start > a", &[]);
    let head = rmp_serde::to_vec_named(&BTreeMap::from([("format", 4), ("tokens", 0)])).unwrap();
    let error = view(&world.processes[0], &Saved { head, ..Saved::default() }, world.now).unwrap_err();
    assert!(error.to_string().contains("it has format 4"), "{error}");
}

/// One step, all of whose commands must be accepted.
fn accepted(world: &World, saved: &Saved, commands: &[&Command]) -> Step {
    let (step, verdicts) =
        StepBudget::default().step(&world.processes[0], saved, commands, world.now).unwrap();
    assert!(verdicts.iter().all(Result::is_ok), "{verdicts:?}");
    step
}

/// The model of `format-1.msgpack`, which waits in every way there is. Never change either.
fn waiting_everywhere() -> World {
    let refund = r#"isForCompensation="true" c:expression="${true}" c:resultVariable="undone""#;
    let xml = [
        task("a", &mappings(&[("local", "big")], &[])),
        boundary("undone", "pass", "compensate"),
        service("refund", refund, "") + r#"<association sourceRef="undone" targetRef="refund"/>"#,
        end("undo", "compensate"),
        job("job-many", &each(false, "")),
        set("bean", "sum", "one.get() + two.get()"),
        set("broken", "copy", "unset"),
        catch("told", "message a"),
        catch("heard", "signal a"),
        catch("ready", "when go"),
        beside("tick", "a", "cycle R2/PT1H"),
        call("call", "q", ""),
    ];
    let paths = "start > and > a > and2 > undo; and > pass > and2; and > job-many > and2; and > bean > and2; \
        and > broken > and2; and > first > told > xor > and2; first > heard > xor; and > ready > and2; \
        and > job-flaky > and2; and > call > and2; tick > end";
    deploy(paths, &xml)
}

#[test]
fn an_instance_that_was_saved_in_format_1_runs_to_its_end() {
    let world = waiting_everywhere();
    let (head, parts, commands): (Vec<u8>, BTreeMap<PartId, Vec<u8>>, Vec<Command>) =
        rmp_serde::from_slice(include_bytes!("format-1.msgpack")).unwrap();
    let mut saved = Saved { head, parts };
    saved.head = accepted(&world, &saved, &Vec::from_iter(&commands)).head;
    let View { status, variables, .. } = view(&world.processes[0], &saved, world.now).unwrap();
    assert_eq!(status, Status::Completed);
    assert_eq!(["sum", "undone"].map(|name| variables[name].as_str()), ["3", "true"]);
}

/// The model of `format-1-moved.msgpack`, whose trail has every kind of entry. Never change either.
fn moved_about() -> World {
    let late = extensions(r#"<c:taskListener event="update" class="heard"/>"#);
    let inner = task("b", &late) + &undo("a");
    let xml =
        [sub("sub", "start2 > a > b", &inner), task("sign", &each(false, "")), catch("told", "message a")];
    let paths = "start > draft > and > sign > and2 > sub > last; and > told > and2";
    deploy(paths, &xml)
}

#[test]
fn an_instance_that_was_moved_and_suspended_in_format_1_resumes_and_rolls_back() {
    let (head, parts) = rmp_serde::from_slice(include_bytes!("format-1-moved.msgpack")).unwrap();
    let (world, saved) = (moved_about(), Saved { head, parts });
    let undoing = Command::Rollback { from: at(""), steps: 1, compensate: true, by: by("clerk") };
    for (command, tasks) in [(undoing, "un-a"), (rollback("", 2), "sign sign"), (rollback("", 3), "draft")] {
        let opened = accepted(&world, &saved, &[&Command::Resume, &command]).tasks.put;
        assert_eq!(sorted(opened.iter().map(|task| &task.element_id)), tasks);
    }
}

#[test]
fn a_value_is_stored_with_its_type_as_earlier_releases_stored_it() {
    let list =
        r#"Object{"objectTypeName":"java.util.ArrayList","serializationDataFormat":"application/json"}"#;
    for (stored, value_type, is_transient) in [
        ("7", ValueType::Plain, false),
        ("\u{1}Long\u{1}7", ValueType::Long, false),
        ("\u{2}\u{1}7", ValueType::Plain, true),
        (&format!("\u{2}{list}\u{1}7"), ValueType::array_list(), true),
    ] {
        let bytes = rmp_serde::to_vec(stored).unwrap();
        let value: Json = rmp_serde::from_slice(&bytes).unwrap();
        assert_eq!(
            (value.as_str(), value.value_type(), value.is_transient()),
            ("7", &value_type, is_transient)
        );
        assert_eq!(rmp_serde::to_vec(&value).unwrap(), bytes);
    }
}
