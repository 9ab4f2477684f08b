//! Sequence flows, their conditions and the default flows.

use super::Reader;
use super::activity::skip_expression;
use super::outline::Placed;
use crate::model::{ElementKind, Flow, FlowIndex, Gateway, Process};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn flows(&mut self, process: &mut Process) {
        let defaults: Vec<_> =
            self.outline.elements.iter().map(|element| element.xml.attribute("default")).collect();
        for placed in self.outline.flows.clone() {
            let Some(mut flow) = self.flow(placed, process) else { continue };
            let index = FlowIndex(process.flows.len() as u32);
            let source = &mut process.elements[flow.source.0 as usize];
            let takes_all =
                matches!(source.kind, ElementKind::Gateway(Gateway::Parallel | Gateway::EventBased));
            let is_default = defaults[flow.source.0 as usize].is_some_and(|id| id.text == *flow.id);
            if is_default && !takes_all {
                source.default_flow = Some(index);
            }
            if (is_default || takes_all) && flow.condition.take().is_some() {
                let place = if takes_all { "after this kind of gateway" } else { "on a default flow" };
                self.warn(placed.xml, format!("a condition {place} is never looked at"), "Remove it.");
            }
            source.outgoing.push(index);
            process.elements[flow.target.0 as usize].incoming.push(index);
            process.flows.push(flow);
        }
        let all_connected = process.flows.len() == self.outline.flows.len();
        for (element, default) in process.elements.iter().zip(defaults) {
            if let Some(default) = default.filter(|_| all_connected && element.default_flow.is_none()) {
                self.dangling(default, "flow that may be this element's default");
            }
        }
    }

    fn flow(&mut self, Placed { xml, parent }: Placed<'a>, process: &Process) -> Option<Flow> {
        let id = xml.attribute("id").map(|id| {
            self.claim_id(id);
            self.short(id, &id.text)
        });
        let [source, target] = ["sourceRef", "targetRef"]
            .map(|end| self.required(xml, end).and_then(|end| self.sibling(end, parent)));
        let condition = xml.child("conditionExpression").and_then(|condition| self.condition(condition));
        let skip = self.optional_expression(skip_expression(xml));
        let listeners = self.take_listeners(xml);
        let name = xml.attribute("name").map(Item::to_text);
        let (source, target) = (source?, target?);
        let id = id.unwrap_or_else(|| format!("{}->{}", process[source].id, process[target].id).into());
        Some(Flow { id, name, source, target, condition, skip, listeners, leads_back: false })
    }
}
