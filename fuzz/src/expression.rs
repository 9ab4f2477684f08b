//! The expression parser and evaluator.

use std::sync::LazyLock;

use bpmn_defs::expr::{Change, Environment, EvalError, Expression, NotLoaded, Property, Replay, Scope};
use bpmn_defs::{Json, Variables};
use jiff::Timestamp;

static VARIABLES: LazyLock<Variables> = LazyLock::new(|| {
    let json = r#"{
        "n": 7, "price": 19.90, "largest": 9223372036854775807, "huge": 1E+400, "yes": true, "nothing": null,
        "name": "Zoë 😀 x", "odd": "a\u0000b\ud800", "due": "2030-01-31T09:00:00+01:00", "count": "5",
        "tags": ["a", "b,c", 3, {"k": [1.0]}], "none": [], "payload": "{\"a\": {\"b\": [1, 2]}}",
        "order": {"code": "K7", "paid": false, "lines": [{"quantity": 1}, {"quantity": 6}], "note": null}
    }"#;
    serde_json::from_str(json).expect("the variables are JSON")
});

/// The input is an expression. JSON after a NUL is the variable `x`, and the answer of every bean.
pub fn check(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let (source, x) = text.split_once('\0').unwrap_or((text, "null"));
    let expression = match Expression::parse(source) {
        Ok(expression) => expression,
        Err(error) => return assert!(source.is_char_boundary(error.offset)),
    };
    let _ = (expression.variables_read(), expression.bean_calls());
    let x = serde_json::from_str(x).unwrap_or_else(|_| Json::null());
    let mut instance = Instance(VARIABLES.clone());
    instance.0.insert("x".into(), x.clone());
    let mut replay = Replay::default();
    loop {
        match expression.evaluate(&mut instance, &mut replay) {
            Ok(value) => {
                assert_is_json(&value.to_json());
                let _ = (value.to_text(), value.to_condition(), value.to_integer());
                let _ = (value.to_items(), value.to_names());
                return;
            }
            Err(EvalError::NeedsCall(call)) => {
                call.arguments.iter().for_each(assert_is_json);
                replay.answer(x.clone());
            }
            Err(_) => return,
        }
    }
}

/// Whatever is stored is later sent to clients as it is.
fn assert_is_json(json: &Json) {
    assert!(serde_json::to_string(json).is_ok(), "{json:?}");
}

struct Instance(Variables);

impl Environment for Instance {
    fn variable(&self, _: Scope, name: &str) -> Result<Option<Json>, NotLoaded> {
        Ok(self.0.get(name).cloned())
    }

    fn variables(&self, _: Scope) -> Result<Variables, NotLoaded> {
        Ok(self.0.clone())
    }

    fn property(&self, _: Property) -> Option<Json> {
        self.0.get("due").cloned()
    }

    fn now(&self) -> Timestamp {
        crate::timer::NOW
    }

    fn apply(&mut self, change: Change) {
        if let Change::SetVariable { name, value, .. } = change {
            assert_is_json(&value);
            self.0.insert(name, value);
        }
    }
}
