//! `next`, handing tasks over, and changing the signers of a loop.

use serde_json::json;
use weir_engine::{Command, Delegation, Rejection, TaskAction};

use crate::model::*;
use crate::requests::*;
use crate::world::*;

fn finish(user: &str, group: &str) -> Command {
    Command::Next { at: at(""), variables: Default::default(), by: task_user(user, group) }
}

#[test]
fn next_needs_to_be_told_only_what_is_unclear() {
    let mut world =
        run("start > and > a > and2 > wait; and > b > and2", &[element("receiveTask", "wait", "", "")]);
    let Err(Rejection::Ambiguous(choices)) = world.send(0, next("", "clerk")) else { panic!() };
    assert_eq!(sorted(choices.iter().map(|choice| &choice.element_id)), "a b");
    world.reject(next("wait", "clerk"));
    world.obey(next("b", "clerk")).obey(next("", "clerk")).obey(next("", "clerk")).assert_completed();
    assert_eq!(world.send(0, next("", "clerk")), Err(Rejection::Ended));
}

#[test]
fn a_task_user_acts_on_their_own_tasks_only() {
    let xml = [element("userTask", "a", r#"c:candidateGroups="legal""#, "")];
    let mut world = run("start > draft > and > a; and > b", &xml);
    let task = world.complete("draft").task("a").id;
    let claim = |user, group| Command::ActOnTask {
        task,
        action: TaskAction::Claim,
        variables: Default::default(),
        by: task_user(user, group),
    };

    let back =
        Command::Rollback { from: at("b"), steps: 1, compensate: false, by: task_user("clerk", "legal") };
    let verdicts = world.step(0, &[claim("expert", "sales"), finish("expert", "sales"), back]);
    assert_eq!(verdicts, vec![Err(Rejection::NotYours); 3]);
    let verdicts =
        world.step(0, &[claim("clerk", "legal"), claim("deputy", "legal"), finish("deputy", "legal")]);
    let lost = Err(Rejection::Claimed("clerk".into()));
    assert_eq!(verdicts, [Ok(()), lost.clone(), lost]);
    assert_eq!(world.obey(finish("clerk", "")).tasks(), "b");
}

#[test]
fn a_delegated_task_comes_back_to_its_owner() {
    let mut world = run("start > a", &[assigned("a", "clerk", "")]);
    world.act("a", TaskAction::Delegate("deputy".into()), "clerk");
    world.act("a", TaskAction::Delegate("expert".into()), "deputy");
    assert_eq!((world.assignees(), world.task("a").owner.as_deref()), ("expert".into(), Some("clerk")));
    assert!(world.reject(next("", "expert")).contains("resolve it"));
    world.act("a", TaskAction::Resolve, "expert");
    assert_eq!((world.assignees(), world.task("a").delegation), ("clerk".into(), Some(Delegation::Resolved)));
    world.complete("a").assert_completed();
}

#[test]
fn a_change_runs_update_and_then_assignment_listeners_while_the_task_stays_open() {
    let listeners = r#"<c:taskListener event="assignment" class="assigned"/><c:taskListener event="update" class="updated"/>
        <c:taskListener event="update" expression="${task.setPriority(task.priority + 1)}"/>"#;
    let mut world = run("start > a > b", &[task("a", &extensions(listeners))]);
    assert_eq!(world.act("a", TaskAction::Comment, "clerk").work("updated").jobs(), "");
    let input =
        world.act("a", TaskAction::Assign("deputy".into()), "clerk").work("updated").input("assigned");
    assert_eq!((input.event, input.task.unwrap().assignee), (Some("assignment"), Some("deputy".into())));
    assert_eq!(world.task("a").priority, 52);
    assert_eq!(world.complete("a").tasks(), "");
    assert_eq!(world.work("assigned").tasks(), "b");
}

fn add(signer: &str) -> Command {
    Command::AddSigner { at: at(""), signer: json!(signer).into(), by: by("clerk") }
}

fn remove(signer: &str) -> Command {
    Command::RemoveSigner { at: at("sign"), signer: json!(signer).into(), by: by("clerk") }
}

#[test]
fn signers_are_added_and_removed_while_the_loop_runs() {
    for (sequential, open) in [(false, "w z"), (true, "z")] {
        let repeat = each(sequential, "nrOfCompletedInstances == nrOfInstances");
        let xml = [assigned("sign", "${item}", &repeat)];
        let mut world = run_with("start > sign > last", &xml, json!({"items": ["x", "y", "z"]}));
        assert_eq!(world.obey(add("w")).obey(remove("y")).obey(remove("x")).assignees(), open);
        world.reject(remove("x"));
        assert_eq!(world.complete("z").assignees(), "w");
        assert_eq!(world.complete("w").tasks(), "last");
        world.reject(add("late"));
    }
}

#[test]
fn a_counted_loop_takes_a_signer_as_the_assignee_and_keeps_its_last() {
    let mut world = run("start > sign", &[task("sign", &times(false, 64))]);
    assert_eq!(world.obey(add("w")).assignees(), "w");
    (0..65).for_each(|_| _ = world.complete("sign"));
    world.assert_completed();
    let mut world = run("start > sign", &[assigned("sign", "x", &times(true, 1))]);
    assert!(world.reject(remove("x")).contains("only signer"));
}

#[test]
fn a_signer_whose_listeners_are_running_has_signed() {
    let content = extensions(r#"<c:executionListener event="end" class="tell"/>"#) + &each(false, "");
    let mut world = run_with("start > sign", &[task("sign", &content)], json!({"items": ["x", "y"]}));
    assert!(world.complete("sign").reject(remove("x")).contains("has yet to sign"));
}

#[test]
fn a_candidate_who_comes_too_late_has_lost_a_race_and_no_right() {
    let xml = [element("userTask", "a", r#"c:candidateGroups="legal""#, "")];
    let mut world = run("start > a > b", &xml);

    let verdicts =
        world.step(0, &[finish("clerk", "legal"), finish("deputy", "legal"), finish("expert", "sales")]);
    assert!(
        matches!(verdicts[..], [Ok(()), Err(Rejection::NotOpen(_)), Err(Rejection::NotYours)]),
        "{verdicts:?}"
    );
    world.complete("b").assert_completed();
}
