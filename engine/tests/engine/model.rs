//! A short notation for models.

use std::collections::BTreeSet;

/// The content of a process or subprocess.
///
/// `paths` is `a > b > c; b > d`. `d ?x gt 1` puts a condition on the flow into `d`, and `d ?else`
/// makes it the default. An element that `xml` doesn't declare gets its kind from the start of its id:
/// `start`, `end`, `and`, `xor`, `or`, `first` (an event-based gateway), `pass`, `job` (whose type
/// is its id), or else a user task.
pub fn graph(paths: &str, xml: &str) -> String {
    let (mut flows, mut defaults, mut ids) = (String::new(), Vec::new(), BTreeSet::new());
    for (line, path) in paths.split(';').enumerate() {
        let mut previous = None;
        for step in path.split(" > ") {
            let (id, condition) =
                step.split_once('?').map_or((step, None), |(id, test)| (id, Some(test.trim())));
            let id = id.trim();
            ids.insert(id);
            if let Some(source) = previous.replace(id) {
                let flow = format!("{source}-{id}-{line}");
                flows += &format!(r#"<sequenceFlow id="{flow}" sourceRef="{source}" targetRef="{id}">"#);
                match condition {
                    Some("else") => defaults.push((source, flow)),
                    Some(test) => flows += &format!("<conditionExpression>${{{test}}}</conditionExpression>"),
                    None => {}
                }
                flows += "</sequenceFlow>";
            }
        }
    }
    let mut elements = xml.to_owned();
    for id in ids.into_iter().filter(|id| !xml.contains(&format!(r#" id="{id}""#))) {
        let kinds = [
            ("start", "startEvent"),
            ("end", "endEvent"),
            ("and", "parallelGateway"),
            ("xor", "exclusiveGateway"),
            ("or", "inclusiveGateway"),
            ("first", "eventBasedGateway"),
            ("pass", "task"),
        ];
        elements += &match kinds.iter().find(|(prefix, _)| id.starts_with(prefix)) {
            Some((_, kind)) => format!(r#"<{kind} id="{id}"/>"#),
            None if id.starts_with("job") => job(id, ""),
            None => task(id, ""),
        };
    }
    for (source, flow) in defaults {
        elements =
            elements.replace(&format!(r#" id="{source}""#), &format!(r#" id="{source}" default="{flow}""#));
    }
    elements + &flows
}

/// Processes by key. Messages, signals, errors and escalations `a` and `b` are declared as
/// `message-a` and so on.
pub fn document(processes: &[(impl std::fmt::Display, String)]) -> String {
    let mut xml = String::from(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
            xmlns:c="http://camunda.org/schema/1.0/bpmn" xmlns:f="http://flowable.org/bpmn">"#,
    );
    for name in ["a", "b"] {
        xml += &format!(
            r#"<message id="message-{name}" name="{name}"/><signal id="signal-{name}" name="{name}"/>
            <error id="error-{name}" errorCode="{name}"/><escalation id="escalation-{name}" escalationCode="{name}"/>"#
        );
    }
    for (key, content) in processes {
        xml += &format!(r#"<process id="{key}">{content}</process>"#);
    }
    xml + "</definitions>"
}

/// An event definition: `message a`, `error` (any), `timer PT1S`, `cycle R/PT1S`, `when x gt 1`, `terminate`.
pub fn definition(event: &str) -> String {
    let around = |kind, tag, text: &str| {
        format!("<{kind}EventDefinition><{tag}>{text}</{tag}></{kind}EventDefinition>")
    };
    match event.split_once(' ') {
        Some(("timer", text)) => around("timer", "timeDuration", text),
        Some(("cycle", text)) => around("timer", "timeCycle", text),
        Some(("when", test)) => around("conditional", "condition", &format!("${{{test}}}")),
        Some(("link", name)) => format!(r#"<linkEventDefinition name="{name}"/>"#),
        Some(("compensate", activity)) => format!(r#"<compensateEventDefinition activityRef="{activity}"/>"#),
        Some((kind, name)) if !event.starts_with('<') => {
            format!(r#"<{kind}EventDefinition {kind}Ref="{kind}-{name}"/>"#)
        }
        Some(_) => event.to_owned(),
        None => format!("<{event}EventDefinition/>"),
    }
}

pub fn element(tag: &str, id: &str, attributes: &str, content: &str) -> String {
    format!(r#"<{tag} id="{id}" {attributes}>{content}</{tag}>"#)
}

pub fn task(id: &str, content: &str) -> String {
    element("userTask", id, "", content)
}

pub fn assigned(id: &str, assignee: &str, content: &str) -> String {
    element("userTask", id, &format!(r#"c:assignee="{assignee}""#), content)
}

pub fn service(id: &str, attributes: &str, content: &str) -> String {
    element("serviceTask", id, attributes, content)
}

pub fn job(id: &str, content: &str) -> String {
    service(id, &format!(r#"c:type="external" c:topic="{id}""#), content)
}

/// A task that evaluates `expression` into `variable`.
pub fn set(id: &str, variable: &str, expression: &str) -> String {
    service(id, &format!(r#"c:expression="${{{expression}}}" c:resultVariable="{variable}""#), "")
}

pub fn sub(id: &str, paths: &str, xml: &str) -> String {
    element("subProcess", id, "", &graph(paths, xml))
}

/// An event subprocess whose start event is `on-{id}`.
pub fn handler(id: &str, event: &str, interrupting: bool, rest: &str, xml: &str) -> String {
    let (start, attributes) = (format!("on-{id}"), format!(r#"isInterrupting="{interrupting}""#));
    let xml = element("startEvent", &start, &attributes, &definition(event)) + xml;
    element("subProcess", id, r#"triggeredByEvent="true""#, &graph(&format!("{start} > {rest}"), &xml))
}

pub fn call(id: &str, key: &str, content: &str) -> String {
    element("callActivity", id, &format!(r#"calledElement="{key}""#), content)
}

pub fn catch(id: &str, event: &str) -> String {
    element("intermediateCatchEvent", id, "", &definition(event))
}

pub fn throw(id: &str, event: &str) -> String {
    element("intermediateThrowEvent", id, "", &definition(event))
}

pub fn end(id: &str, event: &str) -> String {
    element("endEvent", id, "", &definition(event))
}

pub fn boundary(id: &str, host: &str, event: &str) -> String {
    element("boundaryEvent", id, &format!(r#"attachedToRef="{host}""#), &definition(event))
}

/// A boundary event that doesn't interrupt.
pub fn beside(id: &str, host: &str, event: &str) -> String {
    boundary(id, host, event).replacen(" attachedToRef", r#" cancelActivity="false" attachedToRef"#, 1)
}

/// A user task `un-{host}` that compensates `host`, and is assigned to `item`.
pub fn undo(host: &str) -> String {
    let attributes = r#"isForCompensation="true" c:assignee="${empty item ? '' : item}""#;
    boundary(&format!("{host}-undone"), host, "compensate")
        + &element("userTask", &format!("un-{host}"), attributes, "")
        + &format!(r#"<association sourceRef="{host}-undone" targetRef="un-{host}"/>"#)
}

/// A multi-instance loop over the variable `items`, with `item` for each.
pub fn each(sequential: bool, until: &str) -> String {
    let condition = format!("<completionCondition>${{{until}}}</completionCondition>");
    let until = if until.is_empty() { "" } else { &condition };
    format!(
        r#"<multiInstanceLoopCharacteristics isSequential="{sequential}" c:collection="${{items}}"
            c:elementVariable="item">{until}</multiInstanceLoopCharacteristics>"#
    )
}

pub fn times(sequential: bool, count: usize) -> String {
    format!(
        r#"<multiInstanceLoopCharacteristics isSequential="{sequential}">
            <loopCardinality>{count}</loopCardinality></multiInstanceLoopCharacteristics>"#
    )
}

pub fn extensions(content: &str) -> String {
    format!("<extensionElements>{content}</extensionElements>")
}

/// Input and output mappings, each a name and an expression.
pub fn mappings(inputs: &[(&str, &str)], outputs: &[(&str, &str)]) -> String {
    let tagged =
        |tag, (name, value): &(&str, &str)| format!(r#"<c:{tag} name="{name}">${{{value}}}</c:{tag}>"#);
    let inputs = inputs.iter().map(|pair| tagged("inputParameter", pair));
    let all: String = inputs.chain(outputs.iter().map(|pair| tagged("outputParameter", pair))).collect();
    extensions(&format!("<c:inputOutput>{all}</c:inputOutput>"))
}
