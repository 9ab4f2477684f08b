//! Tests of reading, on models written inline.

mod extensions;
mod files;
mod graph;
mod origin;
mod refusals;

use crate::model::{ActivityKind, Element};
use crate::{Document, Fault, Process, read};

/// `c:` is Camunda's prefix, `a:` Activiti's, `f:` Flowable's and `z:` Zeebe's. `body` is on line 3.
fn file(body: &str) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:c="http://camunda.org/schema/1.0/bpmn" xmlns:a="http://activiti.org/bpmn" xmlns:f="http://flowable.org/bpmn" xmlns:z="http://camunda.org/schema/zeebe/1.0">
<process id="p"><startEvent id="start"/>
{body}
</process><message id="paid" name="Paid"/><error id="late" errorCode="LATE" c:errorMessage="too late"/>
<signal id="halt" name="Halt" a:scope="processInstance"/></definitions>"#
    )
}

fn document(body: &str) -> Document {
    read(file(body).as_bytes()).unwrap()
}

fn process(body: &str) -> Process {
    document(body).processes.remove(0)
}

fn faults(body: &str) -> Vec<Fault> {
    read(file(body).as_bytes()).expect_err(body)
}

fn element<'a>(process: &'a Process, id: &str) -> &'a Element {
    &process[process.element_by_id[id]]
}

fn activity<'a>(process: &'a Process, id: &str) -> &'a ActivityKind {
    &element(process, id).activity().unwrap().kind
}

/// Sequence flows for pairs such as `a>b`, each with the id `a-b`.
fn flows(pairs: &str) -> String {
    let flow =
        |(from, to)| format!(r#"<sequenceFlow id="{from}-{to}" sourceRef="{from}" targetRef="{to}"/>"#);
    pairs.split(' ').filter_map(|pair| pair.split_once('>')).map(flow).collect()
}
