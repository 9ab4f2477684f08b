//! Numbering, and the links that the engine relies on.

use super::{document, element, file, flows, process};
use crate::model::{ElementIndex, ElementKind, FlowIndex, Throw, Trigger};
use crate::{Document, Process, read};

fn ids<'a>(process: &'a Process, elements: &[ElementIndex]) -> Vec<&'a str> {
    elements.iter().map(|&element| &*process[element].id).collect()
}

/// Stored instances refer to these numbers: if this test has to change, they need a migration.
#[test]
fn elements_and_flows_are_numbered_in_document_order() {
    let process = process(&format!(
        r#"{}<dataObject id="data"/><textAnnotation id="note"/><endEvent id="end"/>
        <subProcess id="outer"><task id="z"/>{}<subProcess id="inner"><task id="y"/></subProcess></subProcess>
        <boundaryEvent id="edge" attachedToRef="outer"><errorEventDefinition/></boundaryEvent>
        <parallelGateway id="fork"/>{}"#,
        flows("outer>end"),
        flows("z>inner"),
        flows("start>fork fork>outer"),
    ));
    let elements: Vec<_> = process.elements.iter().map(|element| &*element.id).collect();
    assert_eq!(elements, ["start", "end", "outer", "z", "inner", "y", "edge", "fork"]);
    let flows: Vec<_> = process.flows.iter().map(|flow| &*flow.id).collect();
    assert_eq!(flows, ["outer-end", "z-inner", "start-fork", "fork-outer"]);
    assert_eq!(process.ancestors(ElementIndex(5)).collect::<Vec<_>>(), [ElementIndex(4), ElementIndex(2)]);
    assert_eq!(element(&process, "outer").incoming, [FlowIndex(3)]);
    assert_eq!(element(&process, "outer").outgoing, [FlowIndex(0)]);
    assert_eq!(ids(&process, &element(&process, "outer").scope().unwrap().entries), ["z"]);
}

#[test]
fn scopes_know_their_starts_and_event_subprocesses() {
    let process = process(
        r#"<startEvent id="byMessage"><messageEventDefinition messageRef="tns:paid"/></startEvent>
        <subProcess id="onError" triggeredByEvent="true">
          <startEvent id="caught" isInterrupting="false"><errorEventDefinition errorRef="late"/></startEvent>
        </subProcess>"#,
    );
    assert_eq!(ids(&process, &process.scope.start_events), ["start", "byMessage"]);
    assert_eq!(ids(&process, &process.scope.entries), ["start"]);
    assert_eq!(ids(&process, &process.scope.event_subprocesses), ["onError"]);
    assert!(matches!(&element(&process, "caught").kind, ElementKind::Start(start) if start.interrupting));
}

#[test]
fn links_and_compensation_handlers_are_resolved() {
    let document = document(&format!(
        r#"<task id="book"/><task id="undo" isForCompensation="true"/>
        <boundaryEvent id="mark" attachedToRef="book"><compensateEventDefinition/></boundaryEvent>
        <boundaryEvent id="fail" attachedToRef="book"><errorEventDefinition/></boundaryEvent>
        <association sourceRef="mark" targetRef="undo"/>
        <intermediateThrowEvent id="go"><linkEventDefinition name="A"/></intermediateThrowEvent>
        <intermediateCatchEvent id="come"><linkEventDefinition name="A"/></intermediateCatchEvent>{}"#,
        flows("start>book book>go"),
    ));
    assert_eq!(document.warnings, []);
    let process = &document.processes[0];
    let book = element(process, "book").activity().unwrap();
    assert_eq!(book.compensation_handler, Some(process.element_by_id["undo"]));
    assert_eq!(ids(process, &book.boundary_events), ["fail"]);
    let come = process.element_by_id["come"];
    assert!(matches!(element(process, "go").kind, ElementKind::Throw(Throw::Link(target)) if target == come));
}

#[test]
fn a_default_flow_loses_its_condition_with_a_warning() {
    let document = document(&format!(
        r#"<exclusiveGateway id="g" default="else"/><endEvent id="end"/>{}
        <sequenceFlow id="else" sourceRef="g" targetRef="end"><conditionExpression>${{x}}</conditionExpression></sequenceFlow>"#,
        flows("start>g"),
    ));
    let process = &document.processes[0];
    assert_eq!(element(process, "g").default_flow, Some(FlowIndex(1)));
    assert!(process[FlowIndex(1)].condition.is_none());
    assert_eq!(document.warnings[0].element_id.as_deref(), Some("else"));
}

#[test]
fn pools_that_are_not_executable_are_passed_over() {
    let file = |second: &str| {
        format!(
            r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">
            <process id="drawn" isExecutable="false"><complexGateway id="g"/></process>
            <process id="blackBox"><laneSet/></process>
            <process id="run" {second}><laneSet><lane id="lane"/></laneSet><startEvent id="s"/></process>
            </definitions>"#
        )
    };
    let Document { processes, warnings, .. } = read(file("").as_bytes()).unwrap();
    assert_eq!(
        warnings.iter().map(|warning| warning.element_id.as_deref()).collect::<Vec<_>>(),
        [Some("drawn")]
    );
    assert_eq!(processes.iter().map(|process| &process.key).collect::<Vec<_>>(), ["run"]);
    let faults = read(file(r#"isExecutable="false""#).as_bytes()).unwrap_err();
    assert!(faults[0].remedy.contains(r#"isExecutable="true""#), "{faults:?}");
}

#[test]
fn a_process_can_be_shared_between_threads() {
    let process = process("");
    std::thread::scope(|threads| assert_eq!(threads.spawn(|| process.elements.len()).join().unwrap(), 1));
}

#[test]
fn a_flow_with_no_id_is_named_after_its_ends() {
    let process = process("<endEvent id='end'/><sequenceFlow sourceRef='start' targetRef='end'/>");
    assert_eq!(&*process.flows[0].id, "start->end");
}

#[test]
fn a_receive_task_after_an_event_based_gateway_is_a_message_event() {
    let process = process(&format!(
        "<eventBasedGateway id='g'/><receiveTask id='r' messageRef='paid'/>{}",
        flows("start>g g>r")
    ));
    assert!(matches!(element(&process, "r").kind, ElementKind::Catch(Trigger::Message(_))));
}

#[test]
fn a_process_with_no_plain_start_begins_at_its_timer() {
    let starts = "<startEvent id='m'><messageEventDefinition messageRef='paid'/></startEvent>\
        <startEvent id='t'><timerEventDefinition><timeCycle>R/P1D</timeCycle></timerEventDefinition></startEvent>";
    let text = file(starts).replace(r#"<startEvent id="start"/>"#, "");
    let process = &read(text.as_bytes()).unwrap().processes[0];
    assert_eq!(ids(process, &process.scope.entries), ["t"]);
}
