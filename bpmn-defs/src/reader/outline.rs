//! A first pass that numbers a process's elements and flows, so that references can point forward.

use std::collections::HashMap;

use super::Reader;
use crate::fault::quote;
use crate::model::ElementIndex;
use crate::xml::{Item, Namespace};

/// Adding to this list renumbers the elements of stored instances, unless the element was refused before.
const ELEMENT_TAGS: [&str; 23] = [
    "startEvent",
    "intermediateCatchEvent",
    "intermediateThrowEvent",
    "boundaryEvent",
    "endEvent",
    "exclusiveGateway",
    "parallelGateway",
    "inclusiveGateway",
    "eventBasedGateway",
    "complexGateway",
    "task",
    "manualTask",
    "serviceTask",
    "sendTask",
    "scriptTask",
    "businessRuleTask",
    "userTask",
    "receiveTask",
    "callActivity",
    "subProcess",
    "transaction",
    "adHocSubProcess",
    "implicitThrowEvent",
];

/// An element and the subprocess around it.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub xml: &'a Item,
    pub parent: Option<ElementIndex>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub elements: Vec<Placed<'a>>,
    pub flows: Vec<Placed<'a>>,
    pub associations: Vec<&'a Item>,
    pub element_by_id: HashMap<&'a str, ElementIndex>,
    /// Link catch events by scope and link name.
    pub links: HashMap<(Option<ElementIndex>, &'a str), ElementIndex>,
}

impl<'a> Outline<'a> {
    pub fn element(&self, index: ElementIndex) -> Placed<'a> {
        self.elements[index.0 as usize]
    }
}

pub fn is_element(xml: &Item) -> bool {
    xml.namespace == Namespace::Bpmn && ELEMENT_TAGS.contains(&xml.name())
}

pub fn link_name(definition: &Item) -> &str {
    definition.attribute("name").map_or("", |name| &name.text)
}

impl<'a> Reader<'a> {
    pub(super) fn outline_scope(&mut self, container: &'a Item, parent: Option<ElementIndex>) {
        for xml in container.children.iter().filter(|child| child.namespace == Namespace::Bpmn) {
            match xml.name() {
                "sequenceFlow" => self.outline.flows.push(Placed { xml, parent }),
                "association" => self.outline.associations.push(xml),
                _ if is_element(xml) => self.outline_element(Placed { xml, parent }),
                _ => continue,
            }
            xml.mark_read();
        }
    }

    fn outline_element(&mut self, placed: Placed<'a>) {
        let Placed { xml, parent } = placed;
        let index = ElementIndex(self.outline.elements.len() as u32);
        self.outline.elements.push(placed);
        if let Some(id) = xml.attribute("id") {
            self.claim_id(id);
            self.outline.element_by_id.entry(&id.text).or_insert(index);
        }
        if xml.name() == "intermediateCatchEvent"
            && let Some(link) = xml.child("linkEventDefinition")
            && self.outline.links.insert((parent, link_name(link)), index).is_some()
        {
            let message = format!("two events in one scope catch the link {}", quote(link_name(link)));
            self.refuse(link, message, "Give each link a name of its own.");
        }
        if xml.is_container() {
            self.outline_scope(xml, Some(index));
        }
    }

    /// The element that a reference names, which must lie directly in the scope `parent`.
    pub(super) fn sibling(&mut self, reference: &Item, parent: Option<ElementIndex>) -> Option<ElementIndex> {
        let Some(element) = super::definitions::look_up(&self.outline.element_by_id, reference) else {
            self.dangling(reference, "event, activity or gateway of this process");
            return None;
        };
        if self.outline.element(element).parent != parent {
            self.refuse(
                reference,
                format!("{} is {}, which lies in another scope", reference.label(), quote(&reference.text)),
                "Connect to the subprocess itself: nothing may cross its border.",
            );
            return None;
        }
        Some(element)
    }
}
