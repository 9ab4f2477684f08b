//! What depends on a file's namespaces, and on whether it is deployed already.

use jiff::tz::TimeZone;

use super::element;
use crate::model::Trigger;
use crate::{Document, Fault, read, read_stored};

const CAMUNDA: &str = r#"xmlns:c="http://camunda.org/schema/1.0/bpmn""#;
const FLOWABLE: &str = r#"xmlns:f="http://flowable.org/bpmn""#;

type Read = fn(&[u8]) -> Result<Document, Vec<Fault>>;

fn file(attributes: &str, body: &str) -> Vec<u8> {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" {attributes}>
        <process id="p"><startEvent id="start"/>{body}</process></definitions>"#
    )
    .into()
}

fn modeler(version: &str) -> String {
    format!(
        r#"{CAMUNDA} xmlns:m="http://camunda.org/schema/modeler/1.0" m:executionPlatformVersion="{version}""#
    )
}

fn timer(cycle: &str) -> String {
    format!(
        r#"<intermediateCatchEvent id="t"><timerEventDefinition><timeCycle>{cycle}</timeCycle>
        </timerEventDefinition></intermediateCatchEvent>"#
    )
}

/// The weekday on which the cycle first fires if it gives `text`, or why it is refused.
fn first_day(read: Read, attributes: &str, cycle: &str, text: &str) -> String {
    let document = match read(&file(attributes, &timer(cycle))) {
        Ok(document) => document,
        Err(faults) => return format!("refused: {}", faults[0].message),
    };
    let Some(Trigger::Timer(timer)) = element(&document.processes[0], "t").trigger() else {
        panic!("no timer")
    };
    let saturday_noon = "2030-03-30T12:00:00Z".parse().unwrap();
    match timer.schedule(text).map(|schedule| schedule.first(saturday_noon).unwrap()) {
        Ok(due) => format!("{:?}", due.to_zoned_datetime(TimeZone::UTC).weekday()),
        Err(error) => format!("fails: {error}"),
    }
}

#[test]
fn the_file_decides_how_weekdays_are_numbered() {
    for (attributes, cycle, day) in [
        (CAMUNDA, "0 0 9 * * 1-5", "Monday"),
        (FLOWABLE, "0 0 9 * * 1-5", "Monday"),
        (FLOWABLE, "0 0 9 ? * 1-5", "Sunday"),
        (r#"xmlns:a="http://activiti.org/bpmn""#, "0 0 9 ? * L", "Saturday"),
        (&modeler("7.23.0"), "0 0 9 ? * 2", "Monday"),
        (&modeler("7.9.0"), "0 0 9 ? * 2", "Monday"),
        (&modeler("7.24.0"), "0 0 9 ? * 2", "Tuesday"),
        (&modeler("7.24.0"), "0 0 9 ? * 2 *", "Monday"),
        (CAMUNDA, "0 0 9 ? * MON-FRI", "Monday"),
        ("", "0 0 9 ? * 1-7", "Sunday"),
        ("", "0 0 9 ? * */2", "Sunday"),
    ] {
        assert_eq!(first_day(read, attributes, cycle, cycle), day, "{cycle} with {attributes}");
    }
}

#[test]
fn weekdays_in_doubt_are_refused_unless_the_file_is_deployed_already() {
    for attributes in ["", CAMUNDA, &format!("{CAMUNDA} {FLOWABLE}"), &modeler("1.0.0")] {
        for cycle in ["0 0 9 ? * 2-6", "0 0 ${hour} ? * 2-6", "0 0 9 ? * 2#1 Europe/Berlin"] {
            let text = cycle.replace("${hour}", "9");
            let refusal = first_day(read, attributes, cycle, &text);
            assert!(refusal.starts_with("refused") && refusal.contains("MON-FRI"), "{refusal}");
            assert_eq!(first_day(read_stored, attributes, cycle, &text), "Monday");
        }
    }
}

#[test]
fn computed_weekdays_are_judged_when_the_timer_is_set() {
    for cycle in ["${cycle}", "0 0 9 ? * ${days}"] {
        assert_eq!(first_day(read, CAMUNDA, cycle, "0 0 9 ? * TUE"), "Tuesday");
        assert_eq!(first_day(read, &modeler("7.24.0"), cycle, "0 0 9 ? * 2"), "Tuesday");
        assert_eq!(first_day(read, CAMUNDA, cycle, "0 0 9 * * 2"), "Tuesday");
        for read in [read, read_stored] {
            assert_eq!(first_day(read, CAMUNDA, cycle, "0 0 9 ? * 2-6"), "Monday");
        }
    }
}

#[test]
fn a_cycle_that_camunda_would_count_back_from_its_end_gets_a_warning() {
    let warns = |cycle| {
        let warnings = read(&file(CAMUNDA, &timer(cycle))).unwrap().warnings;
        warnings.iter().any(|warning| warning.message.contains("counts back"))
    };
    assert_eq!(["R3/P1D/2030-01-31T09:00Z", "R3/2030-01-31T09:00Z/P1D"].map(warns), [true, false]);
}

#[test]
fn character_references_in_a_namespace_are_resolved() {
    let listened = |listener: &str| {
        let task = format!(r#"<task id="t"><extensionElements>{listener}</extensionElements></task>"#);
        file(r#"xmlns:c="http&#58;//camunda.org/schema/1.0&#x2F;bpmn""#, &task)
    };
    let listeners = |document: Document| element(&document.processes[0], "t").listeners.start.len();
    let valid = listened(r#"<c:executionListener event="start" expression="${1}"/>"#);
    assert_eq!([read, read_stored].map(|read| listeners(read(&valid).unwrap())), [1, 1]);

    let invalid = listened(r#"<c:executionListener event="start" expression="${1 +}"/>"#);
    assert!(read(&invalid).is_err());
    assert_eq!(listeners(read_stored(&invalid).unwrap()), 0);
}
