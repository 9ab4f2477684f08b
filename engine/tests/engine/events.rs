//! Messages, signals, timers, conditions, event subprocesses and termination.

use serde_json::json;
use weir_engine::{Command, StartTrigger, next_start_timer, start_events, started_by_condition};

use crate::model::*;
use crate::requests::next;
use crate::world::*;

#[test]
fn a_message_brings_variables_and_finds_the_instance_by_its_current_ones() {
    let mut world = run_with("start > wait > a", &[catch("wait", "message a")], json!({"order": 1}));
    assert_eq!(world.set(json!({"order": 2})).instances[0].keys, Some(vec![r#""order"=2"#.to_owned()]));
    assert_eq!(world.message_with("a", json!({"quote": 40})).variable("quote"), 40);
    assert_eq!(world.instances[0].keys, None);
}

#[test]
fn a_message_is_taken_once_and_the_next_wait_is_a_new_subscription() {
    let receive = element("receiveTask", "second", r#"messageRef="message-a""#, "");
    let mut world = run("start > wait > second", &[catch("wait", "message a"), receive]);
    let subscription = *world.instances[0].subscriptions.keys().next().unwrap();
    let trigger = Command::Trigger { subscription, variables: variables(json!({})) };
    let verdicts = world.step(0, &[trigger.clone(), trigger]);
    assert!(verdicts[0].is_ok() && verdicts[1].is_err());
    assert_eq!(world.active(), "second");
}

#[test]
fn messages_in_one_step_each_reach_a_non_interrupting_boundary_event() {
    let mut world = run("start > work; asked > reply", &[beside("asked", "work", "message a")]);
    let subscription = *world.instances[0].subscriptions.keys().next().unwrap();
    world.step(0, &vec![Command::Trigger { subscription, variables: variables(json!({})) }; 3]);
    assert_eq!(world.tasks(), "reply reply reply work");
    world.complete("work reply reply reply").assert_completed();
}

#[test]
fn a_receive_task_without_a_message_is_moved_on_by_name() {
    let mut world = run("start > wait", &[element("receiveTask", "wait", "", "")]);
    assert!(world.send(0, next("start", "clerk")).is_err());
    world.obey(next("wait", "clerk")).assert_completed();
}

#[test]
fn a_signal_reaches_all_who_wait_at_that_moment_in_any_instance() {
    let xml = [
        throw("shout", "signal a"),
        catch("one", "signal a"),
        catch("late", "signal a"),
        call("call", "q", ""),
    ];
    let child = graph("start2 > two > b", &catch("two", "signal a"));
    let mut world =
        run_calling("start > and > one > a; and > call; and > go > shout > late", &xml, child, json!({}));
    assert_eq!(world.complete("go").tasks(), "a b");
    assert_eq!(world.active(), "a call late");
}

#[test]
fn a_signal_end_event_can_interrupt_its_own_subprocess() {
    let xml = [sub("sub", "start2 > shout", &end("shout", "signal a")), boundary("heard", "sub", "signal a")];
    assert_eq!(run("start > sub > a; heard > end", &xml).trace(), "start start2 shout !sub heard end");
}

#[test]
fn a_boundary_timer_interrupts_only_a_task_that_is_still_open() {
    let xml = [boundary("late1", "quick", "timer PT2S"), boundary("late2", "slow", "timer ${limit}")];
    let mut world = run_with("start > quick > slow; late1 > a; late2 > b", &xml, json!({"limit": "PT5S"}));
    assert_eq!(world.complete("quick").sleep(4).tasks(), "slow");
    world.sleep(1).complete("b").assert_completed();
    assert_eq!(world.trace(), "start quick !slow late2 b");
}

#[test]
fn a_cycle_keeps_its_interval_and_stops_at_its_count_or_with_its_host() {
    for (cycle, counts) in [("cycle R2/PT2S", [0, 1, 2]), ("cycle R/PT2S", [0, 1, 6])] {
        let inner = sub("sub", "start2 > a; tick > end", &beside("tick", "a", cycle));
        let mut world = run("start > sub", &[inner]);
        assert_eq!([1, 2, 10].map(|seconds| world.sleep(seconds).count("tick")), counts);
        world.complete("a").assert_completed();
    }
}

#[test]
fn a_cycle_stops_at_its_end_date() {
    let timer = r#"<timerEventDefinition><timeCycle f:endDate="2030-01-01T00:00:05Z">R/PT2S</timeCycle></timerEventDefinition>"#;
    assert_eq!(run("start > a; tick > end", &[beside("tick", "a", timer)]).sleep(60).count("tick"), 2);
}

#[test]
fn a_bad_timer_is_an_incident_at_its_event_and_leaves_the_host_open() {
    let mut world =
        run_with("start > a; late > b", &[boundary("late", "a", "timer ${limit}")], json!({"limit": "soon"}));
    assert_eq!((world.incidents(), world.tasks()), ("late".into(), "a".into()));
    assert_eq!(world.set(json!({"limit": "PT1S"})).retry().sleep(1).tasks(), "b");
}

#[test]
fn a_condition_fires_on_arrival_or_when_a_change_makes_it_hold() {
    let xml =
        [catch("on", "when n gt 0"), catch("warm", "when n gt 30"), boundary("hot", "watch", "when n gt 60")];
    let mut world =
        run_with("start > and > on > watch; and > warm > air; hot > flee", &xml, json!({"n": 20}));
    assert_eq!(world.set(json!({"n": 25})).active(), "warm watch");
    assert_eq!(world.set(json!({"n": 40})).complete_with("air", json!({"n": 70})).tasks(), "flee");
}

#[test]
fn a_condition_waits_for_a_variable_that_is_not_set_yet() {
    let mut world = run("start > ready > a", &[catch("ready", "when n gt 0")]);
    assert_eq!(world.incidents(), "");
    assert_eq!(world.set(json!({"n": 1})).tasks(), "a");
}

#[test]
fn a_non_interrupting_condition_fires_each_time_that_it_turns_true() {
    let mut world = run_with("start > a; high > end", &[beside("high", "a", "when n gt 1")], json!({"n": 0}));
    assert_eq!([2, 3, 0, 2].map(|n| world.set(json!({ "n": n })).count("high")), [1, 1, 1, 2]);
}

#[test]
fn a_condition_that_names_a_variable_fires_at_each_of_its_changes() {
    let event = r#"<conditionalEventDefinition c:variableName="n" c:variableEvents="update"><condition>${go}</condition></conditionalEventDefinition>"#;
    let mut world = run("start > a; changed > end", &[beside("changed", "a", event)]);
    let changes = [json!({"go": true}), json!({"n": 1}), json!({"n": 2}), json!({"n": 3})];
    assert_eq!(changes.map(|change| world.set(change).count("changed")), [0, 0, 1, 2]);
}

#[test]
fn a_condition_is_asked_again_if_variables_changed_while_its_bean_ran() {
    let mut world = run_with("start > ready > a", &[catch("ready", "when rules.hold(n)")], json!({"n": 1}));
    world.set(json!({"n": 2})).answer("rules.hold", json!(false));
    assert_eq!(world.input("rules.hold").arguments, [json!(2).into()]);
    assert_eq!(world.answer("rules.hold", json!(true)).tasks(), "a");
}

#[test]
fn an_interrupting_event_subprocess_clears_its_scope_and_starts_once() {
    let handlers = handler("stop", "message a", true, "restock", "")
        + &handler("tick", "timer PT1S", false, "never", "");
    let xml = [sub("sub", "start2 > and > pick; and > bill", &handlers), beside("asked", "sub", "message b")];
    let mut world = run("start > sub > close; asked > reply", &xml);
    assert_eq!(world.message("a").sleep(2).message("b").tasks(), "reply restock");
    assert_eq!(world.instances[0].subscriptions.len(), 1);
    world.complete("restock reply close").assert_completed();
}

#[test]
fn a_non_interrupting_event_subprocess_runs_per_trigger_and_keeps_the_instance_alive() {
    let mut world = run("start > work", &[handler("asked", "message a", false, "reply", "")]);
    assert_eq!(world.message("a").message("a").complete("work reply").tasks(), "reply");
    world.complete("reply").assert_completed();
}

#[test]
fn a_terminate_event_ends_only_its_own_scope() {
    let inner = sub("sub", "start2 > and2 > north > found; and2 > south", &end("found", "terminate"));
    let mut world = run("start > and > sub > report > stop; and > watch", &[inner, end("stop", "terminate")]);
    assert_eq!(world.complete("north").tasks(), "report watch");
    world.complete("report").assert_completed();
    assert_eq!(["found", "!south", "sub", "stop", "!watch"].map(|entry| world.count(entry)), [1; 5]);
}

#[test]
fn terminate_all_ends_the_instance_from_within_a_subprocess() {
    let inner =
        sub("sub", "start2 > a > stop", &end("stop", r#"<terminateEventDefinition f:terminateAll="true"/>"#));
    run("start > and > sub > never; and > b", &[inner]).complete("a").assert_completed();
}

#[test]
fn start_events_are_listed_with_their_times_and_conditions() {
    let start = |id, event| element("startEvent", id, "", &definition(event));
    let xml = start("tick", "cycle R2/PT1H") + &start("high", "when n gt 1") + &start("told", "message a");
    let world = deploy("tick > a; high > a; told > b", &[xml]);
    let (process, now) = (&world.processes[0], world.now);
    let hours = |hours| now + jiff::SignedDuration::from_hours(hours);
    let events = start_events(process, now).unwrap();
    assert_eq!(events[0].trigger, StartTrigger::Timer { due_at: hours(1) });
    assert_eq!(
        [1, 2].map(|at| next_start_timer(process, events[0].element, now, hours(at), hours(at))),
        [Some(hours(2)), None]
    );
    assert_eq!(started_by_condition(process, &variables(json!({"n": 2})), now), [events[1].element]);
    assert_eq!(started_by_condition(process, &variables(json!({})), now), []);
    let start = weir_engine::Start { at: Some(events[2].element), ..Default::default() };
    assert_eq!(world.started_by(start).tasks(), "b");
}

#[test]
fn a_task_whose_variables_set_off_an_interruption_is_completed_with_its_listeners() {
    let listener =
        r#"<c:taskListener event="complete" expression="${execution.setVariable('seen', true)}"/>"#;
    let xml = [
        task("a", &extensions(listener)),
        undo("a"),
        handler("halt", "when stop", true, "undo", &end("undo", "compensate")),
    ];
    let mut world = run("start > a > never", &xml);
    assert_eq!(world.complete_with("a", json!({"stop": true})).tasks(), "un-a");
    assert_eq!((world.trace(), world.variable("seen")), ("start a on-halt".into(), json!(true)));
}

#[test]
fn a_condition_sees_all_outputs_of_an_activity_at_once() {
    let xml = [
        task("a", &mappings(&[], &[("x", "1"), ("y", "1")])),
        handler("uneven", "when x != y", true, "never", ""),
    ];
    assert_eq!(run("start > a > b", &xml).complete("a").tasks(), "b");
}
