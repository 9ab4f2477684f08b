//! Generated, block-structured models, run in random orders. State is saved and loaded at each step.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use weir_engine::{Command, Status};

use crate::model::*;
use crate::world::*;

/// The flows and declarations of one scope.
#[derive(Default)]
struct Scope {
    paths: Vec<String>,
    xml: String,
}

struct Generator {
    random: SmallRng,
    ids: usize,
    called: Vec<(String, String)>,
}

impl Generator {
    fn id(&mut self, kind: &str) -> String {
        self.ids += 1;
        format!("{kind}{}", self.ids)
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.random_range(..choices.len())]
    }

    /// A whole scope. Unless `last` is empty, it ends with that event.
    fn content(&mut self, depth: u32, last: &str) -> String {
        let mut scope = Scope::default();
        let (start, finish) = (self.id("start"), self.id("end"));
        let body = self.block(&mut scope, depth);
        scope.paths.push(format!("{start} > {body} > {finish}"));
        if !last.is_empty() {
            scope.xml += &end(&finish, last);
        }
        if self.random.random_bool(0.15) {
            let (id, task, event) = (
                self.id("handler"),
                self.id("task"),
                self.pick(&["message a", "timer PT5S", "signal b", "when y"]),
            );
            scope.xml += &handler(&id, event, self.random.random(), &task, "");
        }
        graph(&scope.paths.join("; "), &scope.xml)
    }

    /// Returns a path with one way in and one way out.
    fn block(&mut self, scope: &mut Scope, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(scope) };
        match self.random.random_range(0..9) {
            0 | 1 => format!("{} > {}", self.block(scope, depth), self.block(scope, depth)),
            2..=4 => self.branches(scope, depth),
            5 => {
                let (merge, ask, split, on) =
                    (self.id("xor"), self.id("task"), self.id("xor"), self.id("pass"));
                scope.paths.push(format!("{split} > {merge} ?again"));
                format!("{merge} > {} > {ask} > {split} > {on} ?else", self.block(scope, depth))
            }
            _ => self.container(scope, depth),
        }
    }

    fn branches(&mut self, scope: &mut Scope, depth: u32) -> String {
        let kind = self.pick(&["and", "or", "xor"]);
        let (split, join, entry) = (self.id(kind), self.id(kind), self.id("pass"));
        for test in ["x", "y"] {
            let (guard, branch) = (self.id("pass"), self.block(scope, depth));
            let test = if kind == "and" { String::new() } else { format!("?{test}") };
            scope.paths.push(format!("{split} > {guard} {test} > {branch} > {join}"));
        }
        format!("{split} > {entry} {} > {join}", if kind == "and" { "" } else { "?else" })
    }

    fn container(&mut self, scope: &mut Scope, depth: u32) -> String {
        let id = self.id("scope");
        let last = self.pick(&["", "", "terminate", "error a", "escalation a", "compensate", "cancel"]);
        let (extras, content) = (self.extras(depth == 0), self.content(depth, last));
        scope.xml += &match last {
            "cancel" => element("transaction", &id, "", &(extras + &content)),
            _ if self.random.random_bool(0.25) => {
                let key = self.id("process");
                self.called.push((key.clone(), content));
                let maps = r#"<c:in variables="all"/><c:out source="x" target="x"/>"#;
                call(
                    &id,
                    &key,
                    &extras.replacen("</extensionElements>", &format!("{maps}</extensionElements>"), 1),
                )
            }
            _ => element("subProcess", &id, "", &(extras + &content)),
        };
        let event = if ["error a", "escalation a", "cancel"].contains(&last) {
            last
        } else {
            self.pick(&["", "timer PT9S"])
        };
        self.guarded(scope, id, event)
    }

    /// Listeners, mappings and a loop.
    fn extras(&mut self, may_be_long: bool) -> String {
        let content = self.pick(&[
            "",
            "",
            r#"<c:executionListener event="start" class="job"/><c:executionListener event="end" class="job"/>"#,
r#"<c:executionListener event="end"><c:script scriptFormat="javascript">x</c:script></c:executionListener>"#,
            r#"<c:inputOutput><c:inputParameter name="own">${big}</c:inputParameter>
                <c:outputParameter name="big">${bean.call(own) == null ? own : own}</c:outputParameter></c:inputOutput>"#,
        ]);
        let repeat = match self.random.random_range(0..24) {
            0..=2 => each(self.random.random(), ""),
            3 | 4 => each(false, "x"),
            5 if may_be_long => times(false, 34),
            _ => String::new(),
        };
        extensions(content) + &repeat
    }

    /// Attaches a boundary event whose path joins the activity's own again, or ends by itself.
    fn guarded(&mut self, scope: &mut Scope, host: String, event: &str) -> String {
        if event.is_empty() {
            return host;
        }
        let (id, next) = (self.id("event"), self.id("xor"));
        if !["error a", "cancel"].contains(&event) && self.random.random_bool(0.3) {
            scope.xml += &beside(&id, &host, event);
            scope.paths.push(format!("{id} > {}", self.id("task")));
            return host;
        }
        scope.xml += &boundary(&id, &host, event);
        scope.paths.push(format!("{id} > {next}"));
        format!("{host} > {next}")
    }

    fn leaf(&mut self, scope: &mut Scope) -> String {
        let id = self.id("node");
        match self.random.random_range(0..8) {
            0 => {
                let event = self.pick(&["message b", "timer PT1S", "signal a"]);
                scope.xml += &catch(&id, event);
            }
            1 => {
                let event = self.pick(&["signal a", "escalation b", "compensate"]);
                scope.xml += &throw(&id, event);
            }
            2 => {
                let (gateway, other, merge) = (self.id("first"), self.id("node"), self.id("xor"));
                scope.xml += &(catch(&id, "message b") + &catch(&other, "timer PT3S"));
                scope.paths.push(format!("{gateway} > {other} > {merge}"));
                return format!("{gateway} > {id} > {merge}");
            }
            kind => {
                let extras = self.extras(true);
                scope.xml += &if kind < 6 { task(&id, &extras) } else { job(&id, &extras) };
                if self.random.random_bool(0.3) {
                    scope.xml += &undo(&id);
                }
                let event = self.pick(&[
                    "",
                    "",
                    "",
                    "message b",
                    "cycle R2/PT2S",
                    "when x and y",
                    "error a",
                    "signal a",
                ]);
                return self.guarded(scope, id, event);
            }
        }
        id
    }
}

/// Everything that could happen next. Late in a run, loops are left and events stop coming.
fn choices(world: &World, random: &mut SmallRng, is_late: bool) -> Vec<(usize, Command)> {
    let mut choices = Vec::new();
    let again = !is_late && random.random_bool(0.3);
    let variables =
        variables(json!({"x": random.random::<bool>(), "y": random.random::<bool>(), "again": again}));
    let outcome = match random.random_range(0..12) {
        0 => failed(random.random()),
        1 => bpmn_error("a"),
        _ => done(),
    };
    for (index, it) in world.instances.iter().enumerate() {
        let mut add = |command| choices.push((index, command));
        it.jobs.values().for_each(|job| add(finished(job, outcome.clone())));
        it.tasks
            .keys()
            .for_each(|&task| add(Command::CompleteTask { task, variables: variables.clone(), user: None }));
        it.timers.keys().for_each(|&timer| add(Command::FireTimer { timer }));
        for incident in it.incidents.values() {
            let is_provoked = incident.message == "it broke" || incident.message.contains("`a`: no luck");
            assert!(is_provoked || incident.message.ends_with("catches the error `a`"), "{incident:?}");
            add(Command::RetryIncident { incident: incident.id });
        }
        for wait in it.subscriptions.values() {
            if wait.element_id.starts_with("node") || (!is_late && random.random_bool(0.2)) {
                add(Command::Trigger { subscription: wait.id, variables: Default::default() });
            }
        }
    }
    choices
}

fn play(seed: u64) {
    let mut generator = Generator { random: SmallRng::seed_from_u64(seed), ids: 0, called: Vec::new() };
    let own = generator.content(4, "");
    let Generator { mut random, called, .. } = generator;
    let processes: Vec<(&str, &str)> = [("p", own.as_str())]
        .into_iter()
        .chain(called.iter().map(|(key, xml)| (key.as_str(), xml.as_str())))
        .collect();
    let values = json!({"x": true, "y": false, "again": false, "items": [1, 2], "big": "x".repeat(2000)});
    let mut world = World::deploy(&processes).started(values);
    let cancel_at = random.random_bool(0.15).then(|| random.random_range(0..20));
    let mut status = Status::Completed;
    for round in 0..20_000 {
        if cancel_at == Some(round) && world.step(0, &[Command::Cancel]) == [Ok(())] {
            status = Status::Cancelled;
        }
        let mut choices = choices(&world, &mut random, round > 100);
        if (choices.is_empty() || random.random()) && world.deliver_one() {
            continue;
        }
        if choices.is_empty() {
            break;
        }
        // Several commands in one step: the later ones may have become stale.
        let (index, first) = choices.swap_remove(random.random_range(..choices.len()));
        let more = choices.into_iter().filter(|(other, _)| *other == index && random.random_bool(0.1));
        let commands: Vec<Command> = [first].into_iter().chain(more.map(|(_, command)| command)).collect();
        assert_eq!(world.step(index, &commands)[0], Ok(()));
    }
    world.assert_ended(status);
    for instance in &world.instances {
        let mut ids: Vec<_> = instance.visits.iter().map(|visit| visit.id).collect();
        ids.sort();
        assert!(ids.windows(2).all(|pair| pair[0] < pair[1]), "a visit ended twice");
    }
}

/// `WEIR_TEST_SEEDS=20000` runs more.
#[test]
fn every_run_ends_with_nothing_left_over() {
    let seeds = std::env::var("WEIR_TEST_SEEDS").map_or(300, |count| count.parse().unwrap());
    for seed in 0..seeds {
        assert!(std::panic::catch_unwind(|| play(seed)).is_ok(), "with seed {seed}");
    }
}
