//! What a task user may set and read.

use bpmn_defs::assignment::assigning_variables;
use serde_json::{Value, json};
use weir_engine::*;

use crate::model::*;
use crate::requests::*;
use crate::world::*;

const FIELDS: &str = r#"<c:formData>
    <c:formField id="amount" type="long"><c:validation><c:constraint name="readonly"/></c:validation></c:formField>
    <c:formField id="days" type="long" defaultValue="3"><c:validation><c:constraint name="max" config="10"/></c:validation></c:formField>
    <c:formField id="due" type="date" defaultValue="31/01/2030"/>
    </c:formData>
    <f:formProperty id="verdict" variable="decision" type="enum" required="true"><f:value id="yes"/><f:value id="no"/></f:formProperty>
    <f:formProperty id="salary" readable="false" writable="false"/>"#;

fn with_form() -> World {
    let given = json!({ "amount": 500, "salary": 70, "manager": "boss" });
    run_with(
        "start > a > b",
        &[assigned("a", "clerk", &extensions(FIELDS)), assigned("b", "${manager}", "")],
        given,
    )
}

impl World {
    fn clerk(&self) -> Box<Actor> {
        let assigning =
            assigning_variables(&self.processes[0], &self.view().variables, &[], Default::default());
        Box::new(Actor { assigning: Some(assigning), ..*task_user("clerk", "sales") })
    }

    fn submission(&self, values: Value) -> Command {
        Command::Next { at: at(""), variables: variables(values), by: self.clerk() }
    }

    fn submit(&mut self, values: Value) -> &mut Self {
        self.obey(self.submission(values))
    }

    /// The type and the JSON of the variable of each readable field.
    fn typed(&self) -> [String; 4] {
        let variables = self.view().variables;
        let values = ["amount", "days", "due", "decision"].map(|name| &variables[name]);
        values.map(|value| format!("{} {}", value.value_type(), value.as_str()).trim().into())
    }
}

#[test]
fn a_task_user_is_held_to_the_form() {
    let mut world = with_form();
    for (name, value, reason) in [
        ("amount", json!(5), "`amount`: it is read-only"),
        ("amount", json!(null), "`amount`: it is read-only"),
        ("salary", json!(70), "`salary`: it is read-only"),
        ("manager", json!("clerk"), "no such field"),
        ("new", json!(1), "no such field"),
        ("days", json!(11), "`days`: expected at most 10"),
        ("days", json!("11"), "`days`: expected at most 10"),
        ("days", json!(1.5), "a whole number"),
        ("due", json!("soon"), "a date"),
        ("decision", json!("maybe"), "`yes`, `no`"),
        ("decision", json!(null), "`verdict`: expected a value"),
    ] {
        let mut values = json!({ "decision": "yes" });
        values[name] = value;
        let rejection = world.reject(world.submission(values));
        assert!(rejection.contains(reason), "{name}: {rejection}");
    }
    assert!(world.reject(world.submission(json!({}))).contains("required"));
    let transient = Variables::from([("decision".into(), Json::from(json!("yes")).with_transient(true))]);
    let command = Command::Next { at: at(""), variables: transient, by: world.clerk() };
    assert!(world.reject(command).contains("transient"));
}

#[test]
fn what_is_sent_back_unchanged_is_passed_over_and_defaults_fill_the_rest() {
    let mut world = with_form();
    world.submit(json!({ "amount": "500", "manager": "boss", "verdict": "yes" }));
    assert_eq!(world.typed(), ["500", "Long 3", r#"Date "2030-01-31""#, r#""yes""#]);
    assert_eq!(world.assignees(), "boss");
}

#[test]
fn anybody_else_may_set_anything_and_gets_the_types_of_the_fields() {
    let mut world = with_form();
    world.complete_with(
        "a",
        json!({ "amount": 5, "days": "many", "due": "2030-02-01", "decision": 1, "manager": "kim" }),
    );
    assert_eq!(world.typed(), ["Long 5", r#""many""#, r#"Date "2030-02-01""#, "1"]);
    assert_eq!(world.assignees(), "kim");
}

#[test]
fn handing_a_task_over_is_no_way_around_its_form() {
    let mut world = with_form();
    let act = |world: &World, action, values| Command::ActOnTask {
        task: world.task("a").id,
        action,
        variables: variables(values),
        by: world.clerk(),
    };
    for action in [TaskAction::Claim, TaskAction::Unclaim] {
        assert!(world.reject(act(&world, action, json!({ "days": 1 }))).contains("take variables"));
    }
    for action in [TaskAction::Delegate("clerk".into()), TaskAction::Resolve] {
        assert!(world.reject(act(&world, action.clone(), json!({ "amount": 1 }))).contains("read-only"));
        world.obey(act(&world, action, json!({ "days": 1 })));
    }
    assert_eq!(world.submit(json!({ "decision": "no" })).typed()[1], "Long 1");
}

#[test]
fn without_fields_only_a_task_users_own_choice_of_assignee_can_be_changed() {
    let xml = [
        assigned("a", "clerk", ""),
        assigned("b", "clerk", ""),
        assigned("c", "clerk", ""),
        assigned("d", "${manager}", ""),
    ];
    let paths = "start > a > b > job > c > d";
    let to_self = json!({ "manager": "clerk" });

    let mut world = run_with(paths, &xml, json!({ "manager": "boss", "amount": 1 }));
    assert!(world.reject(world.submission(to_self.clone())).contains("to assign tasks"));
    assert!(world.reject(world.submission(json!({ "authenticatedUserId": "boss" }))).contains("to assign"));
    assert_eq!(world.submit(json!({ "manager": "boss", "amount": 2 })).variable("amount"), 2);
    world.reject(world.submission(to_self.clone()));

    let mut world = run_with(paths, &xml, json!({ "manager": null }));
    world.submit(json!({ "manager": "kim" })).submit(json!({ "manager": "lee" }));
    world.finish("job", returning(json!({ "manager": "lee" })));
    world.reject(world.submission(to_self));
    assert_eq!(world.submit(json!({})).assignees(), "lee");
}

#[test]
fn a_list_is_protected_if_a_loop_may_name_it() {
    let repeat = r#"<multiInstanceLoopCharacteristics c:collection="${signers}"/>"#;
    let xml = [assigned("a", "clerk", ""), assigned("b", "clerk", repeat)];
    let mut world = run_with("start > a > b", &xml, json!({ "signers": "board", "board": ["kim"], "n": 1 }));
    assert!(world.reject(world.submission(json!({ "board": [] }))).contains("to assign tasks"));
    assert_eq!(world.submit(json!({ "n": 2 })).variable("n"), 2);
    let mut world = run_with("start > a > b", &xml, json!({ "signers": ["kim"], "lines": [1] }));
    assert_eq!(world.submit(json!({ "lines": [] })).variable("lines"), json!([]));
}

#[test]
fn a_task_user_reads_neither_an_unreadable_field_nor_anothers_task() {
    let world = with_form();
    let task = world.task("a").id;
    let names = |reader: Box<Actor>| {
        let read = world.load(0, |process, saved| task_variables(process, saved, task, &reader)).0;
        read.map(|variables| sorted(variables.keys()))
    };
    assert_eq!(names(world.clerk()).as_deref(), Some("amount manager"));
    assert_eq!(names(by("shop")).as_deref(), Some("amount manager salary"));
    assert_eq!(names(task_user("kim", "sales")), None);
}

#[test]
fn a_default_is_not_a_task_users_own_choice() {
    let field = r#"<f:formProperty id="manager" default="boss" writable="false"/>"#;
    let xml = [
        assigned("a", "clerk", &extensions(field)),
        assigned("b", "clerk", ""),
        assigned("c", "${manager}", ""),
    ];
    for sent in [json!({}), json!({ "manager": "boss" })] {
        let mut world = run_with("start > a > b > c", &xml, json!({}));
        world.submit(sent);
        assert!(world.reject(world.submission(json!({ "manager": "clerk" }))).contains("to assign tasks"));
        assert_eq!(world.submit(json!({})).assignees(), "boss");
    }
}
