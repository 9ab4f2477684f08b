//! The stored format, read as `docs/state.md` describes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use weir_engine::{Command, PartId, Saved, Status, View, step, view};

use crate::model::*;
use crate::world::*;

#[derive(Deserialize)]
struct Head {
    tokens: BTreeMap<i64, IgnoredAny>,
    trail: Option<Trail>,
}

#[derive(Deserialize)]
struct Trail {
    recent: Vec<i64>,
}

pub fn token_count(head: &[u8]) -> usize {
    rmp_serde::from_slice::<Head>(head).unwrap().tokens.len()
}

#[test]
fn the_trail_says_which_visits_each_one_came_from() {
    let xml = [sub("sub", "start2 > a", ""), boundary("late", "b", "timer PT1S")];
    let mut world = run("start > and > sub > and2 > last; and > b; late > and2", &xml);
    world.complete("a").sleep(1);
    let numbers =
        rmp_serde::from_slice::<Head>(&world.instances[0].saved.head).unwrap().trail.unwrap().recent;
    let name =
        |id: &i64| world.instances[0].visits.iter().find(|it| it.id.0 == *id).map_or("", |it| &it.element_id);
    let (mut rest, mut records) = (&numbers[..], Vec::new());
    while let [visit, _node, completed, within, count, tail @ ..] = rest {
        let after;
        (after, rest) = tail.split_at(*count as usize);
        let after: Vec<&str> = after.iter().map(name).collect();
        records.push(format!("{}/{}:{completed}<{}", name(within), name(visit), after.join("+")));
    }
    let expected =
        "/start:1< /and:1<start sub/start2:1< sub/a:1<start2 /sub:1<and /b:0<and /late:1<b /and2:1<sub+late";
    assert_eq!(records.join(" "), expected);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let world = run("start > a", &[]);
    let head = rmp_serde::to_vec_named(&BTreeMap::from([("format", 2), ("tokens", 0)])).unwrap();
    let error = view(&world.processes[0], &Saved { head, ..Saved::default() }, world.now).unwrap_err();
    assert!(error.to_string().contains("it has format 2"), "{error}");
}

/// The model of `format-1.msgpack`, which waits in every way there is. Never change either.
fn waiting_everywhere() -> World {
    let refund = r#"isForCompensation="true" c:expression="${true}" c:resultVariable="undone""#;
    let xml = [
        task("a", &mappings(&[("local", "big")], &[])),
        boundary("undone", "pass", "compensate"),
        element("serviceTask", "refund", refund, "")
            + r#"<association sourceRef="undone" targetRef="refund"/>"#,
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
    World::deploy(&[("p", &graph(paths, &xml.concat()))])
}

#[test]
fn an_instance_that_was_saved_in_format_1_runs_to_its_end() {
    let World { processes, now, .. } = waiting_everywhere();
    let (head, parts, commands): (Vec<u8>, BTreeMap<PartId, Vec<u8>>, Vec<Command>) =
        rmp_serde::from_slice(include_bytes!("format-1.msgpack")).unwrap();
    let mut saved = Saved { head, parts };
    let (last, verdicts) = step(&processes[0], &saved, &commands.iter().collect::<Vec<_>>(), now).unwrap();
    assert!(verdicts.iter().all(Result::is_ok), "{verdicts:?}");
    saved.head = last.head;
    let View { status, variables, .. } = view(&processes[0], &saved, now).unwrap();
    assert_eq!(
        (status, variables["sum"].as_str(), variables["undone"].as_str()),
        (Status::Completed, "3", "true")
    );
}
