//! The vendors' extensions, and what they become in the model.

use super::{activity, document, element, file, process};
use crate::model::{
    Action, ActivityKind, BusinessKey, CallBinding, Collection, ElementKind, Formula, Job, Parameter,
    Setting, Throw, Transfer, Transferred,
};
use crate::{Process, read};

pub const EVERYTHING: &str = r##"
<dataObject id="d" name="limit" itemSubjectRef="xsd:long"><extensionElements><a:value>42</a:value></extensionElements></dataObject>
<serviceTask id="external" c:type="external" c:topic="ship" c:taskPriority="7"/>
<serviceTask id="class" a:class="com.acme.Ship"><extensionElements>
  <a:field name="to"><a:string>${not} parsed</a:string></a:field><a:field name="by" expression="${carrier}"/>
  <a:failedJobRetryTimeCycle>R5/PT10S</a:failedJobRetryTimeCycle>
  <a:executionListener event="end" expression="${log.add(1)}"/></extensionElements></serviceTask>
<sendTask id="bean" f:delegateExpression="#{ shipper }"/>
<serviceTask id="action" implementation="mailer.send"/>
<serviceTask id="http" f:type="http"><extensionElements><f:field name="requestUrl" stringValue=", "/></extensionElements></serviceTask>
<serviceTask id="connector"><extensionElements><c:connector><c:connectorId>http-connector</c:connectorId><c:inputOutput>
  <c:inputParameter name="headers"><c:map><c:entry key="a"><c:list><c:value>x</c:value><c:script scriptFormat="JavaScript">1</c:script></c:list></c:entry></c:map></c:inputParameter>
  <c:inputParameter name="nothing"/><c:outputParameter name="body">${response}</c:outputParameter>
</c:inputOutput></c:connector></extensionElements></serviceTask>
<userTask id="user" name="Costs in ${" c:candidateGroups="sales, ${teams.of(a, b)}"><extensionElements>
  <a:formProperty id="size" name="Size" type="enum" required="true"><a:value id="s" name="Small"/></a:formProperty>
  <a:taskListener event="all" class="Audit"/></extensionElements>
  <potentialOwner><resourceAssignmentExpression><formalExpression>user(ann), group(hr), legal</formalExpression></resourceAssignmentExpression></potentialOwner>
  <multiInstanceLoopCharacteristics isSequential="true" a:collection="signers" a:elementVariable="signer"><loopCardinality>3</loopCardinality></multiInstanceLoopCharacteristics>
</userTask>
<callActivity id="camundaCall" calledElement="child" c:calledElementBinding="version" c:calledElementVersion="2"><extensionElements>
  <c:in businessKey="${key}"/><c:in source="a" target="b" local="true"/><c:out variables="all"/></extensionElements></callActivity>
<callActivity id="flowableCall" calledElement="${which}" f:inheritVariables="true" f:inheritBusinessKey="true" f:sameDeployment="true"/>
<intermediateThrowEvent id="signal"><signalEventDefinition signalRef="halt"/></intermediateThrowEvent>
<boundaryEvent id="timer" attachedToRef="user"><timerEventDefinition><timeCycle>R3/PT1H</timeCycle></timerEventDefinition></boundaryEvent>
<endEvent id="fail"><errorEventDefinition errorRef="late"/></endEvent>
<sequenceFlow id="f" sourceRef="timer" targetRef="fail"/>"##;

fn job<'a>(process: &'a Process, id: &str) -> &'a Job {
    match activity(process, id) {
        ActivityKind::Service(service) if let Action::Job(job) = &service.action => job,
        other => panic!("{other:?}"),
    }
}

fn constant(parameter: &Parameter) -> (&str, &str) {
    let Formula::Constant(value) = &parameter.value else { panic!("{parameter:?}") };
    (&parameter.name, value.as_str())
}

#[test]
fn implementations_become_job_types() {
    let process = process(EVERYTHING);
    for (id, expected) in [
        ("external", "ship"),
        ("class", "com.acme.Ship"),
        ("bean", "shipper"),
        ("action", "mailer.send"),
        ("http", "http"),
        ("connector", "http-connector"),
    ] {
        assert!(matches!(&job(&process, id).job_type, Setting::Fixed(found) if &**found == expected), "{id}");
    }
    let class = element(&process, "class");
    assert!(matches!(class.jobs.retries, Some(Setting::Fixed(_))));
    assert_eq!((class.listeners.start.len(), class.listeners.end.len()), (0, 1));
}

#[test]
fn fields_mappings_and_data_objects_keep_their_shape() {
    let process = process(EVERYTHING);
    assert_eq!(constant(&process.scope.data_objects[0]), ("limit", "42"));
    let fields = &job(&process, "class").fields;
    assert_eq!(constant(&fields[0]), ("to", r#""${not} parsed""#));
    assert!(matches!(fields[1].value, Formula::Expression(_)));
    assert_eq!(constant(&job(&process, "http").fields[0]), ("requestUrl", r#"", ""#));
    let connector = job(&process, "connector");
    let Formula::Map(entries) = &connector.fields[0].value else { panic!() };
    let Formula::List(items) = &entries[0].1 else { panic!() };
    assert!(matches!(items[..], [Formula::Constant(_), Formula::JavaScript(_)]));
    assert_eq!(constant(&connector.fields[1]), ("nothing", "null"));
    assert_eq!(connector.connector_outputs.as_ref().unwrap()[0].name, "body");
}

#[test]
fn user_tasks_gather_people_forms_and_loops() {
    let process = process(EVERYTHING);
    let ActivityKind::User(task) = activity(&process, "user") else { panic!() };
    assert_eq!((task.candidate_users.len(), task.candidate_groups.len()), (1, 4));
    assert_eq!(
        (task.listeners.create.len(), task.listeners.delete.len(), task.listeners.update.len()),
        (1, 1, 0)
    );
    assert_eq!(
        serde_json::to_string(&task.form.fields).unwrap(),
        r#"[{"id":"size","type":"enum","values":[{"id":"s","name":"Small"}],"constraints":{"required":null},"properties":{}}]"#
    );
    assert_eq!(task.form.fields[0].label.as_ref().unwrap().source(), "Size");
    let repeat = element(&process, "user").multi_instance().unwrap();
    assert!(repeat.sequential && matches!(repeat.cardinality, Some(Setting::Fixed(3))));
    assert!(matches!(&repeat.collection, Some(Collection::Variable(name)) if name == "signers"));
}

#[test]
fn both_dialects_of_a_call_become_one() {
    let process = process(EVERYTHING);
    let ActivityKind::Call(call) = activity(&process, "camundaCall") else { panic!() };
    assert!(matches!(call.binding, CallBinding::Version(Setting::Fixed(2))));
    assert!(matches!(call.business_key, Some(BusinessKey::Given(_))));
    assert!(matches!(call.inputs[..], [Transfer { what: Transferred::Variable { .. }, local: true }]));
    assert!(matches!(call.outputs[..], [Transfer { what: Transferred::All, local: false }]));
    let ActivityKind::Call(call) = activity(&process, "flowableCall") else { panic!() };
    assert!(matches!((&call.key, &call.business_key), (Setting::Computed(_), Some(BusinessKey::Inherit))));
    assert!(matches!(call.inputs[..], [Transfer { what: Transferred::All, .. }]));
    assert!(process.binds_to_deployment());
}

#[test]
fn throw_events_take_their_details_from_the_definitions() {
    let process = process(EVERYTHING);
    assert!(
        matches!(&element(&process, "signal").kind, ElementKind::Throw(Throw::Signal(signal)) if signal.within_instance)
    );
    let ElementKind::End(Throw::Error { code: Setting::Fixed(code), message }) =
        &element(&process, "fail").kind
    else {
        panic!()
    };
    assert_eq!((&**code, message.is_some()), ("LATE", true));
}

#[test]
fn the_process_gives_its_settings_and_default_priorities() {
    let settings =
        r#"id="p" c:versionTag="v2" c:historyTimeToLive="P90D" c:jobPriority="3" c:taskPriority="5""#;
    let text = file(&format!("{EVERYTHING}<sendTask id='plain' c:type='external' c:topic='t'/>"));
    let process = &read(text.replace(r#"id="p""#, settings).as_bytes()).unwrap().processes[0];
    assert_eq!((process.version_tag.as_deref(), process.history_time_to_live_days), (Some("v2"), Some(90)));
    for (id, expected) in [("external", 7), ("plain", 5), ("class", 3)] {
        assert!(
            matches!(element(process, id).jobs.priority, Some(Setting::Fixed(found)) if found == expected),
            "{id}"
        );
    }
}

#[test]
fn a_document_lists_the_job_types_that_it_needs() {
    let document = document(
        "<serviceTask id='a' c:expression='${stock.reserve(1)}'/><sendTask id='b' c:delegateExpression='${beans.mail}'/>\
         <sendTask id='c' c:type='external' c:topic='${computed}'/>\
         <userTask id='d'><extensionElements><c:taskListener event='all' class='Audit'/></extensionElements></userTask>",
    );
    assert_eq!(document.job_types, ["Audit", "beans.mail", "stock.reserve"]);
}
