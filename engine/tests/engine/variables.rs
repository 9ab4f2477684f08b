//! Variables, their scopes, and expressions that fail.

use serde_json::json;
use weir_engine::{Start, Variables};

use crate::model::*;
use crate::world::*;

#[test]
fn values_come_back_exactly_also_through_an_expression() {
    let long = format!("\"{}\"", "数".repeat(5000));
    for text in [
        r#""a\u0000b""#,
        "9007199254740993",
        "123456789012345678901234567890",
        "0.10",
        r#"{"b":[null],"a":{}}"#,
        &long,
    ] {
        let given: Variables = serde_json::from_str(&format!(r#"{{"v":{text}}}"#)).unwrap();
        let start = Start { variables: given, ..Start::default() };
        let mut world = deploy("start > a > copy", &[set("copy", "twin", "v")]).started_by(start);
        let shown = world.complete("a").view().variables;
        assert_eq!([shown["v"].as_str(), shown["twin"].as_str()], [text; 2]);
    }
}

#[test]
fn expressions_coerce_and_integers_never_wrap() {
    let xml = [set("add", "sum", "count + 3"), set("grow", "beyond", "largest + 1")];
    let world = run_with("start > add > grow", &xml, json!({"count": "5", "largest": i64::MAX}));
    assert_eq!((world.variable("sum"), world.variable("beyond")), (json!(8), json!(1_u64 << 63)));
}

#[test]
fn a_variable_that_was_never_set_is_null_and_empty_but_nothing_else() {
    assert_eq!(run("start > or > a ?x == null; or > b ?empty x; or > c ?x != null", &[]).tasks(), "a b");
    assert_eq!(run("start > xor > a ?x gt 1; xor > b ?else", &[]).incidents(), "xor");
}

#[test]
fn an_incident_from_long_text_is_short_and_holds_up_nothing_else() {
    let text = "line\0 ".repeat(50_000);
    let mut world = run_with(
        "start > and > bad; and > job; and > a",
        &[set("bad", "n", "text + 1")],
        json!({ "text": text }),
    );
    world.finish("job", weir_engine::JobOutcome::Failed { message: text, retry: weir_engine::Retry::Never });
    assert_eq!((world.incidents(), world.tasks()), ("bad job".into(), "a".into()));
    let is_fit = |message: &str| message.chars().count() <= 1000 && !message.contains('\0');
    assert!(world.view().incidents.iter().all(|it| is_fit(&it.message)));
}

#[test]
fn inputs_stay_local_and_only_outputs_reach_the_instance() {
    let lower = set("lower", "net", "net - 5");
    let xml = [
        task("a", &mappings(&[("gross", "net * 2")], &[("total", "gross + freight")])),
        sub("sub", "start2 > lower", &(mappings(&[("net", "net + 1")], &[("lowered", "net")]) + &lower)),
    ];
    let mut world = run_with("start > a > sub > b ?net == 50", &xml, json!({"net": 50}));
    world.complete_with("a", json!({"freight": 7}));
    assert_eq!(json!(world.view().variables), json!({"net": 50, "freight": 7, "total": 107, "lowered": 46}));
    assert_eq!(world.tasks(), "b");
}

#[test]
fn lists_and_maps_are_built_from_values_that_take_jobs() {
    let list = r#"<c:inputOutput><c:outputParameter name="all"><c:list><c:value>${one.get()}</c:value>
        <c:map><c:entry key="k">${two.get()}</c:entry></c:map></c:list></c:outputParameter></c:inputOutput>"#;
    let mut world = run("start > a", &[task("a", &extensions(list))]);
    assert_eq!(
        world.complete("a").answer("one.get", json!(1)).answer("two.get", json!(2)).variable("all"),
        json!([1, {"k": 2}])
    );
}

#[test]
fn data_objects_give_values_to_variables_that_have_none() {
    let object =
        |name| element("dataObject", name, &format!(r#"name="{name}""#), &extensions("<f:value>x</f:value>"));
    let world = run_with("start > end", &[object("one"), object("two")], json!({"two": 2}));
    assert_eq!(world.view().variables, variables(json!({"one": "x", "two": 2})));
}

#[test]
fn inputs_read_the_scope_around_their_element_before_earlier_inputs() {
    let inputs =
        mappings(&[("from", "to"), ("to", "from"), ("half", "to / 2"), ("quarter", "half / 2")], &[]);
    let world = run_with("start > job", &[job("job", &inputs)], json!({"from": 1, "to": 8}));
    assert_eq!(json!(world.input("job").variables), json!({"from": 8, "to": 1, "half": 4, "quarter": 2}));
}
