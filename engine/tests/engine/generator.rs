//! Generates block-structured models with every kind of element.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::model::*;
use crate::world::*;

/// A running instance of this seed's model, and the rest of the seed's numbers.
pub fn generate(seed: u64) -> (World, SmallRng) {
    let mut generator = Generator { random: SmallRng::seed_from_u64(seed), ids: 0, called: Vec::new() };
    let own = generator.content(4, "");
    let Generator { random, mut called, .. } = generator;
    called.insert(0, ("p".into(), own));
    let values = json!({"x": true, "y": false, "again": false, "items": [1, 2], "big": "x".repeat(2000)});
    (World::deploy(&called).started(values), random)
}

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
            let (id, task) = (self.id("handler"), self.id("task"));
            let event = self.pick(&["message a", "timer PT5S", "signal b", "when y"]);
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
                call(&id, &key, &extras.replacen("</ext", &format!("{maps}</ext"), 1))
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
