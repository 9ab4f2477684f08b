use crate::Json;
use crate::model::{ActivityKind, FormField};

fn field(attributes: &str, content: &str) -> FormField {
    let xml = format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:c="http://camunda.org/schema/1.0/bpmn">
        <process id="p"><startEvent id="s"/><sequenceFlow id="f" sourceRef="s" targetRef="t"/>
        <userTask id="t"><extensionElements><c:formData><c:formField id="a" {attributes}>{content}</c:formField>
        </c:formData></extensionElements></userTask></process></definitions>"#
    );
    let task = crate::read(xml.as_bytes()).unwrap().processes.remove(0).elements.remove(1);
    let crate::model::ElementKind::Activity(activity) = task.kind else { panic!() };
    let ActivityKind::User(mut task) = activity.kind else { panic!() };
    task.form.fields.remove(0)
}

fn json(text: &str) -> Json {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_value_gets_the_type_of_its_field() {
    for (attributes, sent, expected) in [
        (r#"type="long""#, "5", Some("Long 5")),
        (r#"type="long""#, r#"" 9007199254740993""#, Some("Long 9007199254740993")),
        (r#"type="long""#, r#""""#, Some("Long null")),
        (r#"type="long""#, "5.5", None),
        (r#"type="long""#, "1e30", None),
        (r#"type="long""#, "[5]", None),
        (r#"type="short""#, "40000", None),
        (r#"type="double""#, "12.50", Some("Double 12.50")),
        (r#"type="double""#, r#""NaN""#, None),
        (r#"type="boolean""#, r#""TRUE""#, Some("Boolean true")),
        (r#"type="boolean""#, r#""yes""#, None),
        (r#"type="string""#, "5", Some(r#" "5""#)),
        (r#"type="string""#, "{}", None),
        (r#"type="enum""#, r#""low""#, Some(r#" "low""#)),
        (r#"type="enum""#, r#""Low""#, None),
        (r#"type="date""#, r#""31/01/2030""#, Some(r#"Date "2030-01-31""#)),
        (r#"type="date""#, r#""2030-01-31""#, Some(r#"Date "2030-01-31""#)),
        (r#"type="date""#, r#""2030-01-31T10:00:00.000+0100""#, Some(r#"Date "2030-01-31T09:00:00Z""#)),
        (r#"type="date""#, r#""31/02/2030""#, None),
        (
            r#"type="date" datePattern="MM-dd-yyyy HH:mm""#,
            r#""01-31-2030 09:30""#,
            Some(r#"Date "2030-01-31T09:30:00Z""#),
        ),
        (r#"type="colour""#, "[1]", Some(" [1]")),
    ] {
        let converted = field(attributes, r#"<c:value id="low" name="Low"/>"#).convert(&json(sent)).ok();
        let shown = converted.map(|it| format!("{} {}", it.value_type(), it.as_str()));
        assert_eq!(shown.as_deref(), expected, "{attributes} {sent}");
    }
}

#[test]
fn bounds_include_their_ends() {
    for (name, config, sent, fits) in [
        ("max", "1000", "1000", true),
        ("max", "1000", "1000.01", false),
        ("max", "1000", r#""2000""#, false),
        ("max", "1000", "[1]", false),
        ("max", "1000", "1e999999999", false),
        ("max", "9007199254740992", "9007199254740993", false),
        ("max", "many", "1", false),
        ("min", "-1", "-1", true),
        ("min", "1", "1e-999999999", false),
        ("min", "1", "null", true),
        ("minlength", "2", r#""财""#, false),
        ("maxlength", "2", r#""财务""#, true),
        ("maxlength", "2", "123", false),
    ] {
        let validation =
            format!(r#"<c:validation><c:constraint name="{name}" config="{config}"/></c:validation>"#);
        assert_eq!(field("", &validation).check_bounds(&json(sent)).is_ok(), fits, "{name} {config} {sent}");
    }
}
