//! Going back along the path that was taken.

use serde_json::json;
use weir_engine::{Actor, Command, MoveKind, Status, preview};

use crate::model::*;
use crate::requests::*;
use crate::world::*;

const BLOCK: &str = "start > draft > and > a1 > a2 > and2 > sign > end; and > b > job > and2";

#[test]
fn it_passes_over_jobs_keeps_variables_and_tells_who_and_why() {
    let mut world = run("start > draft > job > review > end", &[]);
    assert!(world.reject(rollback("", 1)).contains("no user task came before `draft`"));
    world.complete_with("draft", json!({"n": 1})).work("job");
    let by = Box::new(Actor { comment: Some("too vague".into()), ..*by("deputy") });
    world.obey(Command::Rollback { from: at(""), steps: 1, compensate: false, by });
    assert_eq!((world.tasks(), world.variable("n")), ("draft".into(), json!(1)));
    assert_eq!((world.trace(), world.rolled_back()), ("start draft job !review".into(), "draft job".into()));
    let moved = world.instances[0].visits[3].moved.clone().unwrap();
    assert_eq!(
        (moved.kind, moved.user, moved.comment),
        (MoveKind::Rollback, Some("deputy".into()), Some("too vague".into()))
    );
    world.reject(rollback("", 1));
    world.complete("draft").work("job").complete("review").assert_completed();
}

#[test]
fn repeated_rollbacks_retrace_gateways_and_loops() {
    let paths = "start > draft > xor > boss ?big > xor2 > audit > xor3 > pay ?clean; xor > clerk ?else > xor2; xor3 > fix ?else > xor2";
    let mut world = run_with(paths, &[], json!({"big": true, "clean": false}));
    world.complete("draft boss audit fix").complete_with("audit", json!({"clean": true, "big": false}));
    assert!(world.reject(rollback("", 6)).contains("5 steps at most"));
    for task in ["audit", "fix", "audit", "boss", "draft"] {
        assert_eq!(world.back("").tasks(), task);
    }
    assert_eq!(world.complete("draft clerk audit").obey(rollback("", 2)).tasks(), "clerk");
}

#[test]
fn inside_a_branch_it_leaves_the_siblings_alone() {
    let mut world = run(BLOCK, &[]);
    world.complete("draft a1");
    assert!(world.reject(rollback("", 1)).contains("several places"));
    assert_eq!(world.back("a2").tasks(), "a1 b");
    assert_eq!(world.complete("b a1").work("job").back("").tasks(), "a1");
    world.complete("a1 a2 sign").assert_completed();
    assert_eq!(world.count("b"), 1);
}

#[test]
fn past_a_fork_it_cancels_open_and_finished_siblings() {
    let mut world = run(BLOCK, &[]);
    assert_eq!(world.complete("draft").back("").tasks(), "draft");
    assert_eq!(world.complete("draft a1 a2").back("b").tasks(), "draft");
    assert_eq!(world.complete("draft b").back("a1").jobs(), "");
    assert_eq!(world.complete("draft b").work("job").tasks(), "a1");
    world.complete("a1 a2 sign").assert_completed();
}

#[test]
fn after_a_join_it_reopens_every_branch() {
    for (steps, tasks) in [(1, "a2 b"), (2, "a1 b"), (3, "draft")] {
        let mut world = run(BLOCK, &[]);
        assert_eq!(world.complete("draft a1 a2 b").work("job").obey(rollback("", steps)).tasks(), tasks);
    }
}

#[test]
fn a_branch_without_a_user_task_stays_done() {
    let mut world = run("start > draft > and > a > and2 > sign; and > job > and2; and > and2", &[]);
    world.complete("draft a").work("job").back("");
    assert_eq!((world.tasks(), world.jobs()), ("a".into(), "".into()));
    world.complete("a sign").assert_completed();
}

#[test]
fn nested_forks_are_undone_one_at_a_time() {
    let paths = "start > and > a > and2 > b > and3 > c > and4 > last; and2 > d > and3; and > e > and4";
    let mut world = run(paths, &[]);
    assert_eq!(world.complete("a b d c e").back("").tasks(), "c e");
    assert_eq!(world.back("c").tasks(), "b d e");
    assert_eq!(world.back("d").tasks(), "a e");
    world.complete("a b d c e last").assert_completed();
}

#[test]
fn an_inclusive_join_reopens_the_branches_that_were_taken() {
    let paths = "start > or > a ?true > or2 > last; or > b ?true > or2; or > c ?false > or2";
    let mut world = run(paths, &[]);
    assert_eq!(world.complete("a b").back("").tasks(), "a b");
    assert_eq!(world.complete("a").tasks(), "b");
    world.complete("b last").assert_completed();
}

#[test]
fn an_inclusive_join_waits_again_for_a_token_that_had_turned_away() {
    let paths = "start > or > a > or2 > last; or > b > xor > or2 ?stay; xor > away ?else";
    let mut world = run_with(paths, &[], json!({"stay": false}));
    assert_eq!(world.complete("a b").tasks(), "away last");
    assert_eq!(world.back("away").tasks(), "b");
    world.complete_with("b", json!({"stay": true})).complete("last").assert_completed();
}

#[test]
fn a_finished_subprocess_gets_its_scope_and_its_events_back() {
    let note = handler("note", "message b", false, "remark", "");
    let inner = mappings(&[("own", "'deputy'")], &[]) + &note + &assigned("b", "${own}", "");
    let xml = [sub("sub", "start2 > a > b", &inner), boundary("recall", "sub", "message a")];
    let mut world = run("start > draft > sub > last; recall > shred", &xml);
    world.complete("draft a").message("b").complete("remark b").back("");
    assert_eq!((world.tasks(), world.assignees()), ("b".into(), "deputy".into()));
    assert_eq!(world.complete("b").back("").back("").tasks(), "a");
    assert_eq!(world.message("b").message("a").tasks(), "shred");
    assert_eq!(world.back("").tasks(), "a remark");
    assert_eq!(world.back("a").tasks(), "draft");
    world.complete("draft a b last").assert_completed();
}

#[test]
fn a_task_that_an_event_interrupted_is_a_step() {
    let mut world = run("start > a > b; late > boss", &[boundary("late", "b", "timer PT5S")]);
    assert_eq!(world.complete("a").sleep(5).back("").tasks(), "b");
    assert_eq!(world.sleep(4).tasks(), "b");
    assert_eq!(world.sleep(1).obey(rollback("", 2)).tasks(), "a");
}

#[test]
fn leaving_an_interrupting_event_subprocess_brings_back_what_it_ended() {
    let mut world = run(BLOCK, &[handler("stop", "message a", true, "tidy", "")]);
    world.complete("draft a1 b").message("a").back("");
    assert_eq!(world.tasks(), "a2 b");
    assert_eq!(world.message("a").tasks(), "tidy");
}

#[test]
fn after_an_error_it_follows_the_branch_that_threw() {
    let paths = "start2 > and > a > and2; and > b > job > xor > and2 ?fine; xor > fail ?else";
    let xml = [sub("sub", paths, &end("fail", "error a")), boundary("failed", "sub", "error a")];
    let mut world = run_with("start > sub > last; failed > mend", &xml, json!({"fine": false}));
    assert_eq!(world.complete("b").work("job").back("").tasks(), "a b");
    world.complete_with("b", json!({"fine": true})).work("job").complete("a last").assert_completed();
}

#[test]
fn a_loop_is_one_step_and_begins_afresh() {
    for (sequential, open) in [(false, "sign sign"), (true, "sign")] {
        let xml = [task("sign", &each(sequential, ""))];
        let mut world = run_with("start > draft > sign > last", &xml, json!({"items": [1, 2]}));
        assert_eq!(world.complete("draft sign sign").back("").tasks(), open);
        assert_eq!(world.complete("sign").back("sign").tasks(), "draft");
        world.complete("draft sign sign last").assert_completed();
    }
}

#[test]
fn inside_an_iteration_it_leaves_the_others_alone() {
    let xml = [sub("sub", "start2 > a > b", &times(false, 40))];
    let mut world = run("start > draft > sub", &xml);
    world.complete("draft a").back("b");
    assert_eq!((world.instances[0].tasks.len(), world.count("!a"), world.count("!b")), (40, 0, 1));
    let from = weir_engine::Pick { task: world.instances[0].tasks.keys().next().copied(), element_id: None };
    assert_eq!(
        world.obey(Command::Rollback { from, steps: 1, compensate: false, by: by("clerk") }).tasks(),
        "draft"
    );
}

#[test]
fn it_cancels_a_called_instance_and_passes_over_a_finished_one() {
    let mut world =
        run_calling("start > a > call > b", &[call("call", "q", "")], graph("start2 > inner", ""), json!({}));
    assert_eq!(world.complete("a").back("").tasks(), "a");
    assert_eq!(world.instances[1].status, Status::Cancelled);
    assert_eq!(world.complete("a inner").back("").tasks(), "a");
}

#[test]
fn a_skipped_task_is_no_step() {
    let xml = [element("userTask", "b", r#"f:skipExpression="${true}""#, "")];
    let mut world = run_with("start > a > b > c", &xml, json!({"_FLOWABLE_SKIP_EXPRESSION_ENABLED": true}));
    assert_eq!(world.complete("a").back("").tasks(), "a");
}

#[test]
fn the_task_reopens_once_the_cancelled_ones_listeners_have_run() {
    let xml = [task("b", &extensions(r#"<c:taskListener event="delete" class="tell"/>"#))];
    let mut world = run("start > a > b", &xml);
    assert_eq!(world.complete("a").back("").tasks(), "");
    assert_eq!(world.work("tell").tasks(), "a");
}

#[test]
fn compensation_undoes_what_is_rolled_back_and_nothing_else() {
    let inner = sub("sub", "start2 > job1 > a > job2", &(undo("job1") + &undo("job2")));
    let xml = [inner, undo("job3"), end("undo", "compensate")];
    let mut world = run("start > sub > job3 > b > undo", &xml);
    world.work("job1").complete("a").work("job2").work("job3");
    world.obey(Command::Rollback { from: at(""), steps: 1, compensate: true, by: by("clerk") });
    assert_eq!(world.tasks(), "un-job3");
    assert!(world.reject(rollback("", 1)).contains("compensation is under way"));
    assert_eq!(world.complete("un-job3 un-job2").tasks(), "a");
    world.complete("a").work("job2").work("job3").complete("b un-job3 un-job2 un-job1").assert_completed();
}

#[test]
fn targets_and_a_dry_run_tell_what_would_happen() {
    let mut world = run(BLOCK, &[]);
    world.complete("draft a1");
    let listed = world.targets("").rollback.into_iter();
    let listed = listed
        .map(|it| format!("{} {} +{} -{}", it.from, it.steps, it.opens.join(","), sorted(it.cancels.iter())));
    assert_eq!(sorted(listed), "a2 1 +a1 -a2 a2 2 +draft -a2 b b 1 +draft -a2 b");
    let shown =
        world.load(0, |process, saved| preview(process, saved, &rollback("b", 1), world.now)).0.unwrap();
    assert_eq!((sorted(shown.cancels.iter()), shown.opens.join(" ")), ("a2 b".into(), "draft".into()));
}

#[test]
fn a_long_path_costs_steps_nothing_and_a_rollback_one_reading() {
    let mut world = run_with(
        "start > first-task > xor > a > xor2 > xor ?again; xor2 > end ?else",
        &[task("first-task", "")],
        json!({"again": true}),
    );
    (0..1_000).for_each(|round| _ = world.complete(if round == 0 { "first-task" } else { "a" }));
    assert!(world.bytes < 1_000 * 2_000, "{}", world.bytes);
    world.bytes = 0;
    assert_eq!(world.obey(rollback("", 1_000)).tasks(), "first-task");
    assert!(world.bytes < 150_000, "{}", world.bytes);
}

#[test]
fn a_reopened_subprocess_has_the_variables_that_it_ended_with() {
    let content = "start2 > a > b > xor > yes ?own; xor > end2 ?else";
    let xml =
        [sub("sub", content, &mappings(&[("own", "false")], &[])), boundary("recall", "sub", "message a")];
    let mut world = run("start > sub > last; recall > shred", &xml);
    world.complete_with("a", json!({"own": true})).message("a").back("").complete("b yes");
    assert_eq!(world.obey(rollback("", 2)).complete("b").tasks(), "yes");
}

#[test]
fn a_reopened_subprocess_gets_its_large_variables_back() {
    let xml = [sub("sub", "start2 > a > b", &mappings(&[("draft", "''")], &[("result", "draft")]))];
    let (first, second) = ("x".repeat(5_000), "y".repeat(5_000));
    let mut world = run("start > sub > c", &xml);
    world.complete_with("a", json!({ "draft": first })).complete("b").back("c").complete("b");
    assert_eq!(world.variable("result"), first);
    world.back("c").complete_with("b", json!({ "draft": second })).back("c").complete("b");
    assert_eq!(world.variable("result"), second);
    world.complete("c").assert_completed();
}
