//! User tasks, forms and skip expressions.

use serde_json::json;
use weir_engine::Start;

use crate::model::*;
use crate::world::*;

#[test]
fn a_tasks_attributes_are_evaluated() {
    let attributes = r#"name="审批 ${n}" c:assignee="${people.boss()}" c:candidateUsers="x, ${more}" c:candidateGroups="${groups}"
        c:dueDate="P1D" c:priority="${n}" c:formKey="form-${n}""#;
    let form = r#"<c:formData><c:formField id="a" label="At most ${n}" type="long" defaultValue="${n}"/><c:formField id="b" defaultValue="${unset}"/></c:formData>"#;
    let xml = [element("userTask", "a", attributes, &extensions(form))];
    let mut world = run_with("start > a", &xml, json!({"n": 7, "more": "x", "groups": ["g", "h"]}));
    let task = world.answer("people.boss", json!("财务部")).task("a").clone();
    assert_eq!([task.name, task.assignee, task.form_key].map(Option::unwrap), ["审批 7", "财务部", "form-7"]);
    assert_eq!(
        (task.candidate_users, task.candidate_groups.len(), task.priority),
        (vec!["x".to_owned()], 2, 7)
    );
    assert_eq!(task.due_at.unwrap().to_string(), "2030-01-02T00:00:00Z");
    let fields: serde_json::Value = task.form_fields.unwrap().parse().unwrap();
    assert_eq!(fields[0]["label"], "At most 7");
    assert_eq!(
        [&fields[0]["id"], &fields[0]["defaultValue"], &fields[1]["defaultValue"]],
        [&json!("a"), &json!(7), &json!(null)]
    );
    assert_eq!(world.complete("a").instances[0].visits[1].user.as_deref(), Some("clerk"));
}

#[test]
fn a_create_listener_can_assign_the_task() {
    let listener = extensions(
        r#"<c:taskListener event="create" expression="${task.setAssignee(execution.tenantId)}"/>"#,
    );
    assert_eq!(run("start > a", &[task("a", &listener)]).assignees(), "acme");
}

#[test]
fn an_assignee_that_cannot_be_stored_is_an_incident() {
    for who in ["a\0b".to_owned(), "x".repeat(256)] {
        let xml = [assigned("a", "${who}", "")];
        assert_eq!(run_with("start > a", &xml, json!({ "who": who })).incidents(), "a");
    }
}

#[test]
fn the_start_event_names_the_initiator_and_the_business_key() {
    let form = extensions(r#"<c:formData businessKey="number"><c:formField id="number"/></c:formData>"#);
    let xml = element("startEvent", "start", r#"c:initiator="who""#, &form) + &assigned("a", "${who}", "");
    let (user, variables) = (Some("deputy".into()), variables(json!({"number": 12})));
    let world = deploy("start > a", &[xml]).started_by(Start { user, variables, ..Start::default() });
    assert_eq!(
        (world.assignees(), world.instances[0].business_key.as_deref()),
        ("deputy".into(), Some("12"))
    );
}

#[test]
fn a_skip_expression_counts_only_while_it_is_enabled() {
    let xml = [element("userTask", "a", r#"f:skipExpression="${true}""#, "")];
    assert_eq!(run("start > a > b", &xml).tasks(), "a");
    assert_eq!(
        run_with("start > a > b", &xml, json!({"_FLOWABLE_SKIP_EXPRESSION_ENABLED": true})).tasks(),
        "b"
    );
}
