//! Each kind of fault and warning, with the element that it names.

use super::{document, faults, flows};

/// Asserts that `body` has just one fault, at the element `x`.
#[track_caller]
fn refused(body: &str, expected: &str) {
    let faults = faults(body);
    assert_eq!(faults.len(), 1, "{body}: {faults:#?}");
    assert!(faults[0].message.contains(expected), "{body}: {}", faults[0]);
    assert_eq!((faults[0].line, faults[0].element_id.as_deref()), (3, Some("x")), "{body}");
}

fn extended(element: &str, extension: &str) -> String {
    format!("<{element} id='x'><extensionElements>{extension}</extensionElements></{element}>")
}

fn catching(definition: &str) -> String {
    format!("<intermediateCatchEvent id='x'>{definition}</intermediateCatchEvent>")
}

#[test]
fn what_weir_cannot_run_is_refused_by_name() {
    refused("<complexGateway id='x'/>", "complex gateway");
    refused("<adHocSubProcess id='x' ordering='Parallel'/>", "ad-hoc");
    refused("<scriptTask id='x' scriptFormat='groovy'><script>1</script></scriptTask>", "`groovy`");
    refused("<scriptTask id='x' scriptFormat='js' c:resource='a.js'/>", "`a.js`");
    refused("<businessRuleTask id='x' c:decisionRef='risk' c:mapDecisionResult='singleEntry'/>", "DMN");
    refused("<serviceTask id='x' f:type='dmn'/>", "DMN");
    refused("<callActivity id='x' c:caseRef='claim'/>", "CMMN");
    refused("<callActivity id='x' calledElement='p' c:variableMappingClass='A'/>", "variableMappingClass");
    refused(
        "<endEvent id='x'><signalEventDefinition signalRef='halt'><extensionElements><c:in businessKey='k'/>\
         </extensionElements></signalEventDefinition></endEvent>",
        "business key",
    );
    refused(&extended("userTask", "<z:assignmentDefinition assignee='ann'/>"), "Zeebe");
    refused(&extended("userTask", "<c:taskListener event='timeout' class='A'/>"), "timeout");
    refused(
        &extended(
            "task",
            "<a:executionListener event='end' class='org.activiti.engine.impl.bpmn.listener.ScriptExecutionListener'>\
             <a:field name='script' stringValue='1'/><a:field name='language' stringValue='groovy'/></a:executionListener>",
        ),
        "`groovy`",
    );
    refused(&catching("<messageEventDefinition messageRef='paid'/><signalEventDefinition/>"), "several");
}

#[test]
fn nothing_unknown_passes_in_silence() {
    refused("<userTask id='x' assignee='ann'/>", "`assignee`");
    refused("<usertask id='x'/>", "`usertask`");
    refused("<task id='x' startQuantity='2'/>", "`startQuantity` set to `2`");
    refused("<serviceTask id='x' f:class='A' f:triggerable='true'/>", "`f:triggerable`");
    refused(&extended("task", "<f:mapException errorCode='E'/>"), "`f:mapException`");
    refused(
        &extended("task", "<f:executionListener event='end' class='A' onTransaction='committed'/>"),
        "onTransaction",
    );
    refused("<task id='x'><dataInputAssociation><assignment/></dataInputAssociation></task>", "`assignment`");
}

#[test]
fn references_must_lead_somewhere() {
    refused("<task id='x'/><task id='x'/>", "more than once");
    refused("<sequenceFlow id='x' sourceRef='start' targetRef='gone'/>", "`gone`");
    refused("<sequenceFlow id='x' sourceRef='start'/>", "`targetRef`");
    refused(
        "<subProcess id='s'><task id='t'/></subProcess><sequenceFlow id='x' sourceRef='start' targetRef='t'/>",
        "another scope",
    );
    refused("<task id='x' default='gone'/>", "`gone`");
    refused("<boundaryEvent id='x' attachedToRef='gone'><errorEventDefinition/></boundaryEvent>", "`gone`");
    refused(&catching("<messageEventDefinition messageRef='late'/>"), "no message has that id");
    refused(&catching("<signalEventDefinition/>"), "names no signal");
    refused("<intermediateThrowEvent id='x'><linkEventDefinition name='A'/></intermediateThrowEvent>", "`A`");
}

#[test]
fn values_must_be_usable() {
    let flow = |condition| {
        format!(
            "<endEvent id='e'/><sequenceFlow id='x' sourceRef='start' targetRef='e'>\
             <conditionExpression>{condition}</conditionExpression></sequenceFlow>"
        )
    };
    refused(&flow("${a ==}"), "expression");
    refused(&flow("a == 1"), "plain text");
    refused(
        &catching("<timerEventDefinition><timeDuration>5 min</timeDuration></timerEventDefinition>"),
        "5 min",
    );
    refused(&catching("<timerEventDefinition><timeDate/></timerEventDefinition>"), "no time");
    refused("<serviceTask id='x'/>", "no implementation");
    refused("<serviceTask id='x' implementation='##WebService'/>", "no implementation");
    refused("<serviceTask id='x' c:type='external'/>", "no topic");
    refused("<serviceTask id='x' c:delegateExpression='${x ? a : b}'/>", "name");
    refused(&format!("<serviceTask id='x' c:class='{}'/>", "a".repeat(256)), "255");
    refused("<userTask id='x' c:priority='high'/>", "whole number");
    refused("<task id='x'><multiInstanceLoopCharacteristics/></task>", "neither");
    refused("<endEvent id='x'><errorEventDefinition/></endEvent>", "no code");
}

#[test]
fn elements_must_stand_where_bpmn_allows() {
    refused("<startEvent id='x'/>", "another start event");
    refused("<startEvent id='x'><errorEventDefinition/></startEvent>", "can't start");
    refused("<subProcess id='x' triggeredByEvent='true'/>", "no start event");
    refused("<subProcess id='s' triggeredByEvent='true'><startEvent id='x'/></subProcess>", "can't start");
    refused(&format!("<endEvent id='x'/><task id='t'/>{}", flows("x>t")), "may leave an end event");
    refused(&format!("<eventBasedGateway id='x'/><task id='t'/>{}", flows("x>t")), "not a catch event");
    refused(
        "<subProcess id='s' triggeredByEvent='true'><startEvent id='x'><compensateEventDefinition/></startEvent></subProcess>",
        "whole process",
    );
    refused("<exclusiveGateway id='x'/>", "no flow leaves");
    refused("<endEvent id='x'><cancelEventDefinition/></endEvent>", "transaction");
    refused("<endEvent id='x'><timerEventDefinition/></endEvent>", "not allowed");
    refused("<boundaryEvent id='x' attachedToRef='start'><errorEventDefinition/></boundaryEvent>", "`start`");
    refused(&catching("<errorEventDefinition/>"), "can't catch");
    let by_message =
        |id| format!("<startEvent id='{id}'><messageEventDefinition messageRef='paid'/></startEvent>");
    refused(&(by_message("w") + &by_message("x")), "`Paid`");
}

#[test]
fn every_fault_is_listed_in_document_order() {
    let faults = faults(
        "<sequenceFlow id='f' sourceRef='a' targetRef='b'/>\n<complexGateway id='g'/>\n<userTask id='u' c:assignee='${'/>",
    );
    let places: Vec<_> =
        faults.iter().map(|fault| (fault.line, fault.column, fault.element_id.as_deref().unwrap())).collect();
    assert_eq!(places, [(3, 22, "f"), (3, 36, "f"), (4, 1, "g"), (5, 18, "u")]);
}

#[test]
fn doubtful_things_deploy_with_a_warning() {
    for (element, expected) in [
        ("<task id='x' c:assignee='ann'/>", "no effect"),
        ("<userTask id='x' c:asignee='ann'/>", "`c:asignee` is ignored"),
        (&extended("userTask", "<f:buttons><f:button code='ok'/></f:buttons><f:buttons/>"), "`f:buttons`"),
        (&extended("userTask", "<a:formProperty id='a' colour='red'/>"), "`colour`"),
        (&extended("task", "<a:taskListener event='create' class='A'/>"), "no effect"),
        ("<task id='x'><standardLoopCharacteristics testBefore='true'/></task>", "runs once"),
        ("<serviceTask id='x' c:delegateExpression='${beans.get(kind)}'/>", "job of type `beans.get`"),
        ("<callActivity id='x' calledElement='p' c:calledElementTenantId='t'/>", "tenant"),
        (
            &format!(
                "<transaction id='x'><task id='t'/><endEvent id='e'><cancelEventDefinition/></endEvent>{}</transaction>",
                flows("t>e")
            ),
            "no cancel boundary",
        ),
        (
            "<task id='x'/><boundaryEvent id='a' attachedToRef='x'><errorEventDefinition/></boundaryEvent>\
             <boundaryEvent id='b' attachedToRef='x'><errorEventDefinition/></boundaryEvent>",
            "same code",
        ),
        ("<scriptTask id='x' scriptFormat='js'><script/></scriptTask>", "empty"),
        ("<scriptTask id='x'><script>println 1</script></scriptTask>", "no language"),
        ("<serviceTask id='x' f:expression='${1}' f:storeResultVariableAsTransient='true'/>", "stored"),
        ("<task id='x' xmlns:n='urn:new' n:a='1' n:b='2'/>", "namespace is unknown"),
        ("<task id='x'/><task id='y'/>", "never runs"),
        ("<endEvent id='x'><messageEventDefinition/></endEvent>", "sends nothing"),
        ("<endEvent id='x'><errorEventDefinition errorRef='E1'/></endEvent>", "taken as the code"),
    ] {
        let warnings = document(&format!("{element}{}", flows("start>x"))).warnings;
        assert!(warnings.len() == 1 && warnings[0].message.contains(expected), "{element}: {warnings:?}");
    }
    let quiet =
        "<task id='x' c:asyncBefore='true' c:unknown='' xmlns:s='http://www.signavio.com' s:colour='red'/>";
    assert_eq!(document(&format!("{quiet}{}", flows("start>x"))).warnings, []);
}

#[test]
fn a_start_event_cannot_use_what_only_an_instance_has() {
    let timer = |text| {
        format!(
            "<startEvent id='x'><timerEventDefinition><timeDate>{text}</timeDate></timerEventDefinition></startEvent>"
        )
    };
    refused(&timer("${deadline}"), "before there is an instance");
    refused(&timer("${calendar.next()}"), "before there is an instance");
    assert_eq!(document(&timer("${dateTime().plusDays(1)}")).warnings, []);
    let watch = |condition| {
        format!(
            "<startEvent id='x'><conditionalEventDefinition>{condition}</conditionalEventDefinition></startEvent>"
        )
    };
    refused(&watch("<condition language='js'>true || a</condition>"), "before there is an instance");
    assert!(
        document(&watch("<condition>${rules.hold(a)}</condition>")).warnings[0]
            .message
            .contains("`rules.hold`")
    );
}
