use super::*;

const FORM: &str = r#"<userTask id="enter" camunda:assignee="clerk"><extensionElements><camunda:formData>
    <camunda:formField id="count" type="long" defaultValue="3"/>
    <camunda:formField id="due" type="date" defaultValue="31/01/2030"/>
    <camunda:formField id="urgent" type="boolean" defaultValue="false"/>
    <camunda:formField id="size" type="enum" defaultValue="1"><camunda:value id="1"/><camunda:value id="2"/></camunda:formField>
    <camunda:formField id="note" type="string" defaultValue="${7}"/>
    </camunda:formData></extensionElements></userTask>"#;

#[tokio::test]
async fn a_worker_gets_form_fields_in_their_types() {
    let (cluster, engine) = cluster_with(&[FORM, &work("")]).await;
    let clerk = cluster.member("default", "clerk", "task-user").await;
    let entered = json!({ "count": 3, "due": "2030-01-31", "urgent": "false", "size": "1", "note": "7" });
    for (sender, variables) in [(&clerk, &json!({})), (&clerk, &entered), (&*cluster, &entered)] {
        let order = cluster.start_instance("order", json!({})).await;
        sender.post(&format!("/instances/{order}/next"), json!({ "variables": variables })).await;
        let seen = engine.next("w").await["variables"].take();
        for (name, kind, value) in [
            ("count", "Long", json!(3)),
            ("due", "Date", json!("2030-01-31T00:00:00.000+0000")),
            ("urgent", "Boolean", json!(false)),
            ("size", "String", json!("1")),
            ("note", "String", json!("7")),
        ] {
            assert_eq!((&seen[name]["type"], &seen[name]["value"]), (&json!(kind), &value), "{variables}");
        }
    }
}
