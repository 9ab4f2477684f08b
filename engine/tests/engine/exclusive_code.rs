//! Scripts, listeners, classes and beans run one at a time, in the order of events, and see the
//! variables and the task as they were at their event.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use weir_engine::{Command, Status, TaskAction};

use crate::model::*;

use crate::world::*;

fn class(id: &str, attributes: &str, content: &str) -> String {
    service(id, &format!(r#"c:class="{id}" {attributes}"#), content)
}

fn listeners(tag: &str, event: &str, classes: &str) -> String {
    let listener = |class| format!(r#"<c:{tag}Listener event="{event}" class="{class}"/>"#);
    extensions(&classes.split(' ').map(listener).collect::<String>())
}

/// A parallel loop of user tasks, each assigned to its item.
fn signing(listeners: &str) -> String {
    assigned("sign", "${item}", &(listeners.to_owned() + &each(false, "")))
}

fn signed(xml: &[String], votes: &[Value]) -> World {
    let items: Vec<String> = (0..votes.len()).map(|index| format!("u{index}")).collect();
    let mut world = run_with("start > sign > last", xml, json!({"items": items, "all": []}));
    for (item, vote) in items.iter().zip(votes) {
        world.complete_with(item, json!({"vote": vote}));
    }
    world
}

impl World {
    fn seen(&self, job_type: &str, name: &str) -> Value {
        self.input(job_type).variables.get(name).map_or(Value::Null, |value| value.parse().unwrap())
    }

    fn write(&mut self, job_type: &str, values: Value) -> &mut Self {
        self.finish(job_type, returning(values))
    }

    /// The job appends the `vote` that it sees to the `all` that it sees.
    fn gather(&mut self, job_type: &str) -> &mut Self {
        let mut all = self.seen(job_type, "all");
        all.as_array_mut().unwrap().push(self.seen(job_type, "vote"));
        self.write(job_type, json!({"all": all}))
    }
}

#[test]
fn a_listener_gathers_what_each_iteration_brought() {
    let small = (0..300).map(|vote| json!(vote * vote));
    let large = (0..5).map(|vote| json!(vote.to_string().repeat(2000)));
    for votes in [small.collect::<Vec<_>>(), large.collect(), vec![json!(1), json!(1), Value::Null, json!(1)]]
    {
        let mut world = signed(&[signing(&listeners("task", "complete", "Gather"))], &votes);
        for _ in &votes {
            assert_eq!(world.jobs(), "Gather");
            world.gather("Gather");
        }
        assert_eq!((world.variable("all"), &world.variable("vote")), (json!(votes), votes.last().unwrap()));
        world.complete("last").assert_completed();
    }
}

#[test]
fn however_late_code_runs_the_result_is_that_of_running_it_at_its_event() {
    const NAMES: [&str; 3] = ["a", "b", "c"];
    for seed in 0..30 {
        let mut random = SmallRng::seed_from_u64(seed);
        let mut writes = || {
            let mut written = serde_json::Map::new();
            for name in NAMES {
                let length = [0, 1, 300, 1500][random.random_range(0..4)];
                let text = random.random_range(0..10).to_string().repeat(length);
                written.extend((length > 0).then(|| (name.to_owned(), json!(text))));
            }
            written
        };
        let events: Vec<_> = (0..25).map(|_| (writes(), writes())).collect();
        let items: Vec<String> = (0..events.len()).map(|index| format!("u{index}")).collect();
        let xml = [signing(&listeners("task", "complete", "Code"))];
        let mut world = run_with("start > sign > last", &xml, json!({ "items": items }));

        let (mut serial, mut completed) = (json!({}), 0);
        for (index, (by_person, by_code)) in events.iter().enumerate() {
            while completed < events.len()
                && (completed == index || random.random_bool(0.2 + seed as f64 / 40.0))
            {
                world.complete_with(&items[completed], json!(events[completed].0));
                completed += 1;
            }
            serial.as_object_mut().unwrap().extend(by_person.clone());
            NAMES.iter().for_each(|name| assert_eq!(world.seen("Code", name), serial[name], "seed {seed}"));
            world.write("Code", json!(by_code));
            serial.as_object_mut().unwrap().extend(by_code.clone());
        }
        NAMES.iter().for_each(|name| assert_eq!(world.variable(name), serial[name], "seed {seed}"));
        world.complete("last").assert_completed();
    }
}

#[test]
fn all_that_follows_from_an_event_runs_before_the_next_and_sees_its_variables() {
    let inner = assigned("ask", "${item}", "")
        + &["First", "Left", "Right", "Yes", "No"].map(|id| class(id, "", "")).concat();
    let paths =
        "start2 > ask > First > and > Left > and2 > xor > Yes ?vote; and > Right > and2; xor > No ?else";
    let xml = [sub("sign", paths, &(each(false, "") + &inner))];
    let mut world = signed(&xml, &[json!(true), json!(false)]);
    for (order, vote) in [("First Left Right Yes", true), ("First Left Right No", false)] {
        for class in order.split(' ') {
            assert_eq!((world.jobs(), world.seen(class, "vote")), (class.to_owned(), json!(vote)));
            world.work(class);
        }
    }
    world.complete("last").assert_completed();
}

#[test]
fn a_sibling_that_begins_a_new_event_or_hears_a_condition_leaves_the_event_as_it_is() {
    let inner = assigned("ask", "${item}", "")
        + &element("userTask", "aside", r#"c:asyncBefore="true""#, "")
        + &["First", "Gather", "Last"].map(|id| class(id, "", "")).concat();
    let content = each(false, "") + &graph("start2 > ask > First > and > aside; and > Gather > Last", &inner);
    let watcher = handler("watcher", "when all.size() eq 2", false, "told", "");
    let mut world =
        signed(&[element("subProcess", "sign", "", &content), watcher], &[1, 4, 9].map(Value::from));
    for vote in [1, 4, 9] {
        assert_eq!(world.work("First").gather("Gather").seen("Last", "vote"), vote);
        world.work("Last");
    }
    assert_eq!((world.variable("all"), world.tasks()), (json!([1, 4, 9]), "aside aside aside told".into()));
}

#[test]
fn an_event_that_is_behind_the_present_gives_each_iteration_its_own_mapping() {
    let inner =
        element("task", "square", "", &mappings(&[], &[("vote", "item * item")])) + &class("Gather", "", "");
    let each = sub("sub", "start2 > square > Gather", &(each(false, "") + &inner));
    let mut world =
        run_with("start > A > sub", &[class("A", "", ""), each], json!({"items": [1, 2, 3], "all": []}));
    world.set(json!({"unrelated": 1})).work("A").gather("Gather").gather("Gather").gather("Gather");
    assert_eq!(world.variable("all"), json!([1, 4, 9]));
}

#[test]
fn code_sees_what_its_event_has_mapped_over_a_variable_that_was_set_meanwhile() {
    let xml = [class("A", "", &mappings(&[], &[("x", "3")])), class("B", "", ""), class("C", "", "")];
    let mut world = run_with("start > and > A > B; and > C", &xml, json!({"x": 1}));
    assert_eq!(world.set(json!({"x": 2})).work("A").seen("B", "x"), 3);
}

#[test]
fn expressions_that_change_variables_wait_for_earlier_code() {
    let add = r#"<c:executionListener event="end" expression="${execution.setVariable('n', n + 10)}"/>"#;
    let xml = [
        class("Slow", "", ""),
        task("a", &extensions(add)),
        task("b", &mappings(&[], &[("n", "n + 100")])),
        task("c", &mappings(&[], &[("other", "execution.setVariable('n', n + 1000)")])),
    ];
    let mut world = run_with("start > and > Slow; and > a; and > b; and > c", &xml, json!({"n": 0}));
    assert_eq!(world.complete("a b c").write("Slow", json!({"n": 1})).variable("n"), 1111);
    world.assert_completed();
}

#[test]
fn the_inputs_of_code_are_mapped_in_its_turn() {
    let content = mappings(&[("before", "n")], &[("n", "before + item")]) + &each(false, "");
    let mut world = run_with("start > A", &[class("A", "", &content)], json!({"n": 0, "items": [1, 2, 4]}));
    assert_eq!(world.work("A").work("A").work("A").variable("n"), 7);
}

#[test]
fn an_expression_that_misses_a_variable_waits_for_earlier_code_before_it_fails() {
    let paths = "start > and > A; and > xor > a ?x; xor > b ?else";
    assert_eq!(run(paths, &[class("A", "", "")]).write("A", json!({"x": true})).tasks(), "a");
    assert_eq!(run(paths, &[class("A", "", "")]).work("A").incidents(), "xor");
}

#[test]
fn classes_and_beans_take_turns_while_topics_and_built_in_calls_do_not() {
    let http = service("call", r#"f:type="http""#, "");
    let xml = [class("A", "", ""), set("bean", "x", "bean.get()"), class("weir.sleep", "", ""), http];
    let mut world =
        run("start > and > A; and > bean; and > job; and > weir.sleep; and > call; and > a", &xml);
    assert_eq!((world.jobs().as_str(), world.tasks().as_str()), ("A http job weir.sleep", "a"));
    assert_eq!(world.work("A").jobs(), "bean.get http job weir.sleep");
}

#[test]
fn an_element_or_a_subprocess_around_it_can_opt_out() {
    let own = class("A", r#"c:exclusive="false""#, &times(false, 2));
    let inner = graph("start2 > B", &class("B", "", ""));
    let around = element("subProcess", "sub", r#"f:exclusive="false""#, &(times(false, 2) + &inner));
    let world = run("start > and > A; and > sub; and > C", &[own, around, class("C", "", &times(false, 2))]);
    assert_eq!(world.jobs(), "A A B B C");
}

#[test]
fn a_later_write_is_hidden_from_earlier_code_and_outlasts_its_writes() {
    let mut world = run_with("start > A > B > a", &[class("A", "", ""), class("B", "", "")], json!({"x": 1}));
    world.set(json!({"x": 2, "new": true}));
    assert_eq!((world.seen("A", "x"), world.seen("A", "new")), (json!(1), Value::Null));
    world.write("A", json!({"x": 3, "y": 3}));
    assert_eq!([world.seen("B", "x"), world.variable("x"), world.variable("y")], [3, 2, 3]);
    world.work("B").complete("a").assert_completed();
}

#[test]
fn a_gateway_after_code_sees_what_was_set_through_the_api_meanwhile() {
    let mut world =
        run_with("start > A > xor > a ?go; xor > b ?else", &[class("A", "", "")], json!({"go": false}));
    assert_eq!(world.set(json!({"go": true})).work("A").tasks(), "a");
}

#[test]
fn what_follows_a_join_or_a_signal_sees_what_the_other_branch_did() {
    let xml = [class("A", "", ""), class("B", "", "")];
    let mut world = run("start > and > A > and2 > B; and > a > and2", &xml);
    assert_eq!(world.complete_with("a", json!({"x": 1})).work("A").seen("B", "x"), 1);

    let xml = [xml.concat(), throw("shout", "signal a"), catch("hear", "signal a")];
    let mut world = run("start > and > A > shout; and > a > hear > B", &xml);
    assert_eq!(world.complete_with("a", json!({"x": 1})).work("A").seen("B", "x"), 1);

    let xml = [sub("sub", "start2 > and > A; and > a", &class("A", "", "")), class("B", "", "")];
    let mut world = run("start > sub > B", &xml);
    assert_eq!(world.complete_with("a", json!({"x": 1})).work("A").seen("B", "x"), 1);
}

#[test]
fn a_loop_that_polls_sees_other_branches_and_lets_their_code_run() {
    let xml = [class("Poll", "", ""), class("Ready", "", "")];
    let paths = "start > and > Poll > xor > Poll ?else; xor > end ?ready; and > a > Ready";
    let mut world = run_with(paths, &xml, json!({"ready": false}));
    assert_eq!(world.complete("a").work("Poll").jobs(), "Ready");
    world.write("Ready", json!({"ready": true})).work("Poll").assert_completed();
}

#[test]
fn an_asynchronous_element_is_a_new_event() {
    let xml = [class("A", "", ""), class("B", r#"c:asyncBefore="true""#, ""), class("C", "", "")];
    let mut world = run("start > and > A > B; and > a > C", &xml);
    assert_eq!(world.complete_with("a", json!({"x": 1})).work("A").jobs(), "C");
    assert_eq!(world.work("C").seen("B", "x"), 1);
    world.set(json!({"x": 2})).write("B", json!({"x": 3})).assert_completed();
    assert_eq!(world.variable("x"), 3);
}

#[test]
fn code_that_fails_lets_others_by_and_keeps_its_variables() {
    let mut world = signed(&[signing(&listeners("task", "complete", "Gather"))], &[1, 4, 9].map(Value::from));
    world.finish("Gather", failed(true)).finish("Gather", failed(false)).gather("Gather");
    world.sleep(1).gather("Gather").retry().gather("Gather");
    assert_eq!(world.variable("all"), json!([9, 1, 4]));
    world.complete("last").assert_completed();
}

#[test]
fn a_retry_sees_a_correction_and_a_variable_that_was_missing() {
    let mut world = run_with("start > and > A; and > a", &[class("A", "", "")], json!({"x": 1}));
    world.set(json!({"x": 2})).finish("A", failed(false)).complete_with("a", json!({"y": 5})).retry();
    assert_eq!([world.seen("A", "x"), world.seen("A", "y")], [2, 5]);
    assert_eq!(world.write("A", json!({"x": 7})).variable("x"), 7);
    world.assert_completed();
}

#[test]
fn an_interruption_frees_the_lock() {
    let xml = [class("A", "", &times(false, 200)), class("B", "", ""), boundary("late", "A", "timer PT1S")];
    let mut world = run("start > A; late > B", &xml);
    assert_eq!(world.sleep(1).jobs(), "B");
    world.work("B").assert_completed();

    let mut world =
        signed(&[signing(&listeners("task", "complete", "Gather"))], &vec![json!("x".repeat(2000)); 3]);
    world.obey(Command::Cancel).assert_ended(Status::Cancelled);
}

#[test]
fn code_sees_a_transient_variable_of_its_event() {
    let mut world = run("start > a > A > b", &[class("A", "", "")]);
    let task = world.task("a").id;
    let variables =
        variables(json!({"pin": 7})).into_iter().map(|(name, it)| (name, it.with_transient(true))).collect();
    world.send(0, Command::CompleteTask { task, variables, by: by("clerk") }).unwrap();
    assert_eq!((world.seen("A", "pin"), world.variable("pin")), (json!(7), Value::Null));
}

#[test]
fn a_task_listener_sees_the_task_as_its_change_left_it() {
    let mut world = run("start > a", &[task("a", &listeners("task", "assignment", "Tell"))]);
    let task = world.task("a").id;
    for name in ["ann", "bo", "cy"] {
        let (action, variables) = (TaskAction::Assign(name.into()), variables(json!({"note": name})));
        world.send(0, Command::ActOnTask { task, action, variables, by: by("clerk") }).unwrap();
    }
    world.complete_with("a", json!({"note": "done"}));
    for name in ["ann", "bo", "cy"] {
        assert_eq!(world.input("Tell").task.unwrap().assignee.unwrap(), name);
        assert_eq!(world.seen("Tell", "note"), name);
        world.work("Tell");
    }
    world.assert_completed();
}

#[test]
fn a_condition_on_two_variables_hears_of_both_whichever_event_set_them() {
    let xml = [class("A", "", ""), catch("both", "when x and y")];
    let mut world =
        run_with("start > and > A; and > a; and > both > b", &xml, json!({"x": false, "y": false}));
    assert_eq!(world.complete_with("a", json!({"y": true})).write("A", json!({"x": true})).tasks(), "b");
}

#[test]
fn a_step_costs_about_the_same_however_much_code_waits() {
    for digits in [1, 1100] {
        let bytes_per_step = |count: usize| {
            let votes: Vec<Value> = (0..count).map(|vote| json!(format!("{vote:0digits$}"))).collect();
            let mut world = signed(&[signing(&listeners("task", "complete", "Look"))], &votes);
            world.bytes = 0;
            for vote in &votes {
                assert_eq!(&world.seen("Look", "vote"), vote);
                world.work("Look");
            }
            let bytes = world.bytes / count;
            world.complete("last").assert_completed();
            bytes
        };
        let (few, many) = (bytes_per_step(200), bytes_per_step(840));
        assert!(many < few * 3 / 2, "{few} and {many}");
    }
}

#[test]
fn earlier_values_do_not_pile_up_while_code_is_always_under_way() {
    let xml = [class("A", "", ""), class("Stuck", "", "")];
    let mut world = run("start > and > Stuck; and > A > A; and > job > job", &xml);
    world.finish("Stuck", failed(false));
    let mut size_after = |rounds: usize| {
        for round in 0..rounds {
            world.write("job", json!({"small": round, "large": round.to_string().repeat(2000)})).work("A");
        }
        (world.instances[0].saved.parts.len(), world.instances[0].saved.head.len())
    };
    let (early, late) = (size_after(10), size_after(200));
    assert!(late.0 == early.0 && late.1 < early.1 + 50, "{early:?} and {late:?}");
}
