//! Generated BPMN, for the benchmarks and the tests. Arguments go into the XML as they are.

/// A whole file around the elements of one process. The prefix `camunda` is bound.
pub fn process(key: &str, elements: &str) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="urn:weir">
  <process id="{key}" isExecutable="true">{elements}</process>
</definitions>"#
    )
}

/// A process that runs from `start` to `end` through these elements, each of which has an `id`.
pub fn chain(key: &str, elements: &[impl AsRef<str>]) -> String {
    let mut body = String::from(r#"<startEvent id="start"/>"#);
    let mut previous = "start";
    for element in elements.iter().map(AsRef::as_ref).chain([r#"<endEvent id="end"/>"#]) {
        let id = element.split(r#" id=""#).nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default();
        body += &format!(r#"<sequenceFlow id="to-{id}" sourceRef="{previous}" targetRef="{id}"/>{element}"#);
        previous = id;
    }
    process(key, &body)
}

/// Each input is a name and a text or an expression.
pub fn service_task(id: &str, job_type: &str, inputs: &[(&str, &str)]) -> String {
    let parameter = |(name, value): &(&str, &str)| {
        format!(r#"<camunda:inputParameter name="{name}">{value}</camunda:inputParameter>"#)
    };
    let mut content: String = inputs.iter().map(parameter).collect();
    if !content.is_empty() {
        content = format!(
            "<extensionElements><camunda:inputOutput>{content}</camunda:inputOutput></extensionElements>"
        );
    }
    format!(
        r#"<serviceTask id="{id}" camunda:type="external" camunda:topic="{job_type}">{content}</serviceTask>"#
    )
}
