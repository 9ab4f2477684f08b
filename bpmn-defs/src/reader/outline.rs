//! A first pass that numbers a process's nodes and flows, so that references can point forward.

use std::collections::HashMap;

use super::Reader;
use crate::fault::quote;
use crate::model::NodeIndex;
use crate::xml::{Item, Namespace};

/// Adding to this list renumbers the nodes of stored instances, unless the element was refused before.
const FLOW_NODES: [&str; 23] = [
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
    pub element: &'a Item,
    pub parent: Option<NodeIndex>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub nodes: Vec<Placed<'a>>,
    pub flows: Vec<Placed<'a>>,
    pub associations: Vec<&'a Item>,
    pub node_by_id: HashMap<&'a str, NodeIndex>,
    /// Link catch events by scope and link name.
    pub links: HashMap<(Option<NodeIndex>, &'a str), NodeIndex>,
}

impl<'a> Outline<'a> {
    pub fn node(&self, index: NodeIndex) -> Placed<'a> {
        self.nodes[index.0 as usize]
    }
}

pub fn is_flow_node(element: &Item) -> bool {
    element.namespace == Namespace::Bpmn && FLOW_NODES.contains(&element.name())
}

pub fn link_name(definition: &Item) -> &str {
    definition.attribute("name").map_or("", |name| &name.text)
}

impl<'a> Reader<'a> {
    pub(super) fn outline(
        &mut self,
        container: &'a Item,
        parent: Option<NodeIndex>,
        outline: &mut Outline<'a>,
    ) {
        for element in container.children.iter().filter(|child| child.namespace == Namespace::Bpmn) {
            match element.name() {
                "sequenceFlow" => outline.flows.push(Placed { element, parent }),
                "association" => outline.associations.push(element),
                _ if is_flow_node(element) => self.outline_node(Placed { element, parent }, outline),
                _ => continue,
            }
            element.mark_read();
        }
    }

    fn outline_node(&mut self, placed: Placed<'a>, outline: &mut Outline<'a>) {
        let Placed { element, parent } = placed;
        let index = NodeIndex(outline.nodes.len() as u32);
        outline.nodes.push(placed);
        if let Some(id) = element.attribute("id") {
            self.claim_id(id);
            outline.node_by_id.entry(&id.text).or_insert(index);
        }
        if element.name() == "intermediateCatchEvent"
            && let Some(link) = element.child("linkEventDefinition")
            && outline.links.insert((parent, link_name(link)), index).is_some()
        {
            let message = format!("two events in one scope catch the link {}", quote(link_name(link)));
            self.refuse(link, message, "Give each link a name of its own.");
        }
        if element.is_container() {
            self.outline(element, Some(index), outline);
        }
    }

    /// The node that a reference names, which must lie directly in the scope `parent`.
    pub(super) fn sibling(
        &mut self,
        reference: &Item,
        parent: Option<NodeIndex>,
        outline: &Outline<'a>,
    ) -> Option<NodeIndex> {
        let Some(node) = super::definitions::look_up(&outline.node_by_id, reference) else {
            self.dangling(reference, "event, activity or gateway of this process");
            return None;
        };
        if outline.node(node).parent != parent {
            self.refuse(
                reference,
                format!("{} is {}, which lies in another scope", reference.label(), quote(&reference.text)),
                "Connect to the subprocess itself: nothing may cross its border.",
            );
            return None;
        }
        Some(node)
    }
}
