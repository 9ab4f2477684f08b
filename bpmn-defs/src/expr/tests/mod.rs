mod effects;
mod json_path;
mod language;
mod limits;
mod methods;

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::{Json, Variables};

const VARIABLES: &str = r#"{
    "count": "5", "n": 7, "price": 19.90, "yes": true, "word": "true", "blank": "", "nothing": null, "none": [],
    "largest": 9223372036854775807, "huge": 1E+400, "name": "Zoë 😀 x", "odd": "a\u0000b\ud800", "名前": "通过",
    "tags": [ "a" , "b,c", 3, {"k": [1.0]} ], "due": "2030-01-31T09:00:00+01:00", "payload": "{\"a\": {\"b\": [1, 2]}}",
    "order": {"code": "K7", "paid": false, "a\"}:": 1, "lines": [{"quantity": 1}, {"quantity": 6}], "note": null}
}"#;

struct Instance {
    variables: Variables,
    has_task: bool,
    now: Timestamp,
    changes: Vec<Change>,
}

impl Instance {
    fn new() -> Self {
        let (variables, now) =
            (serde_json::from_str(VARIABLES).unwrap(), "2030-03-30T12:00:00.123456Z".parse().unwrap());
        Self { variables, has_task: true, now, changes: Vec::new() }
    }

    fn resume(&mut self, source: &str, replay: &mut Replay) -> Result<String, EvalError> {
        let expression = Expression::parse(source).unwrap_or_else(|error| panic!("{source}: {error}"));
        expression.evaluate(self, replay).map(|value| value.to_json().as_str().into())
    }

    fn evaluate(&mut self, source: &str) -> Result<String, EvalError> {
        self.resume(source, &mut Replay::default())
    }
}

impl Environment for Instance {
    fn variable(&self, scope: Scope, name: &str) -> Result<Option<Json>, NotLoaded> {
        if name == "elsewhere" { Err(NotLoaded) } else { Ok(self.variables(scope)?.remove(name)) }
    }

    fn variables(&self, scope: Scope) -> Result<Variables, NotLoaded> {
        Ok(if scope == Scope::Local { Variables::new() } else { self.variables.clone() })
    }

    fn property(&self, property: Property) -> Option<Json> {
        (self.has_task || property != Property::TaskId).then(|| json!(format!("{property:?}")).into())
    }

    fn now(&self) -> Timestamp {
        self.now
    }

    fn apply(&mut self, change: Change) {
        if let Change::SetVariable { name, value, .. } = &change {
            self.variables.insert(name.clone(), value.clone());
        }
        self.changes.push(change);
    }
}

/// Each line is `CODE => JSON`, or `CODE => fails: TEXT`, or `CODE => refused: TEXT`.
#[track_caller]
fn check(table: &str) {
    let wrong = table.lines().filter(|line| !line.trim().is_empty()).filter_map(|line| {
        let (code, expected) = line.trim().split_once(" => ").unwrap();
        let source = format!("${{{code}}}");
        let found = match Expression::parse(&source) {
            Ok(_) => Instance::new().evaluate(&source).unwrap_or_else(|error| format!("fails: {error}")),
            Err(error) => format!("refused: {error}"),
        };
        let is_right = match expected.split_once(": ") {
            Some((kind @ ("fails" | "refused"), text)) => found.starts_with(kind) && found.contains(text),
            _ => found == expected,
        };
        (!is_right).then(|| format!("{line}\n    but: {found}"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
