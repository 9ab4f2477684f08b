//! What all elements share, and the choice of their kind.

use super::Reader;
use super::outline::Placed;
use crate::model::{Element, ElementKind, ErrorRule, Gateway, JobPolicy, Setting};
use crate::xml::Item;

/// Camunda ranks external tasks by `taskPriority` and all other jobs by `jobPriority`.
pub struct Priorities {
    job: Option<Setting<i32>>,
    external: Option<Setting<i32>>,
}

impl<'a> Reader<'a> {
    pub(super) fn element(&mut self, placed: Placed<'a>, inherited: &Priorities) -> Element {
        let xml = placed.xml;
        let kind = match xml.name() {
            "startEvent" => self.start_event(xml),
            "intermediateCatchEvent" => self.catch_event(xml),
            "boundaryEvent" => self.boundary_event(placed),
            "intermediateThrowEvent" => ElementKind::Throw(self.throw(placed)),
            "endEvent" => ElementKind::End(self.throw(placed)),
            "exclusiveGateway" => ElementKind::Gateway(Gateway::Exclusive),
            "parallelGateway" => ElementKind::Gateway(Gateway::Parallel),
            "inclusiveGateway" => ElementKind::Gateway(Gateway::Inclusive),
            "eventBasedGateway" => ElementKind::Gateway(Gateway::EventBased),
            _ => ElementKind::Activity(Box::new(self.activity(xml))),
        };
        let (inputs, outputs) = self.mappings(xml.extensions("inputOutput"));
        Element {
            id: self.id(xml),
            name: xml.attribute("name").map(Item::to_text),
            parent: placed.parent,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            default_flow: None,
            listeners: self.listeners(xml),
            inputs,
            outputs,
            jobs: self.job_policy(placed, inherited),
            kind,
        }
    }

    pub(super) fn priorities(&mut self, xml: &Item) -> Priorities {
        Priorities {
            job: xml.vendor("jobPriority").and_then(|priority| self.number(priority)),
            external: xml.vendor("taskPriority").and_then(|priority| self.number(priority)),
        }
    }

    fn job_policy(&mut self, placed: Placed<'a>, inherited: &Priorities) -> JobPolicy {
        let xml = placed.xml;
        let implementation = xml.child("messageEventDefinition").unwrap_or(xml);
        let own = self.priorities(xml);
        let external = self.priorities(implementation).external.or(own.external);
        let priority = if implementation.vendor("topic").is_some() {
            external.or_else(|| inherited.external.clone())
        } else {
            None
        };
        // In a loop, the inner cycle is that of the iterations, which are what Weir runs as jobs.
        let cycles: Vec<_> = loop_and_element(xml)
            .flat_map(|holder| holder.extensions("failedJobRetryTimeCycle"))
            .filter_map(|cycle| self.retry_cycle(cycle.filled()?))
            .collect();
        let mut around =
            std::iter::successors(Some(placed), |inner| inner.parent.map(|it| self.outline.element(it)));
        JobPolicy {
            is_exclusive: around.find_map(|placed| hint(placed.xml, "exclusive")).unwrap_or(true),
            is_async: ["async", "asyncBefore"].iter().any(|name| hint(xml, name) == Some(true)),
            priority: priority.or(own.job).or_else(|| inherited.job.clone()),
            retries: cycles.into_iter().next(),
            error_rules: match implementation.vendor("topic") {
                Some(_) => {
                    xml.extensions("errorEventDefinition").filter_map(|it| self.error_rule(it)).collect()
                }
                None => Vec::new(),
            },
            properties: xml.extensions("properties").flat_map(properties).collect(),
        }
    }

    /// Camunda passes over one that lacks its error or its expression.
    fn error_rule(&mut self, definition: &'a Item) -> Option<ErrorRule> {
        let code = self.coded(definition, "error").key.clone();
        let known = std::mem::take(&mut self.job_types);
        let condition = self.optional_expression(definition.attribute("expression"));
        // The expression's calls are methods of `externalTask`, and not job types.
        self.job_types = known;
        definition.mark_done();
        if code.is_none() || definition.attribute("expression").is_none() {
            let message =
                "the errorEventDefinition lacks an error code or an expression, so it never applies";
            self.warn(definition, message, "Give it both, or remove it.");
        }
        Some(ErrorRule { condition: condition?, code: code? })
    }
}

fn loop_and_element(xml: &Item) -> impl Iterator<Item = &Item> {
    xml.child("multiInstanceLoopCharacteristics").into_iter().chain([xml])
}

/// The vendors' engines take any text but `true` for false, so no value is refused.
fn hint(xml: &Item, name: &str) -> Option<bool> {
    let stated = loop_and_element(xml).find_map(|holder| holder.vendor(name))?;
    Some(stated.text.eq_ignore_ascii_case("true"))
}

fn properties(list: &Item) -> impl Iterator<Item = (String, Option<String>)> {
    list.mark_done();
    let property =
        |it: &Item| Some((it.attribute("name")?.to_text(), it.attribute("value").map(Item::to_text)));
    list.all("property").filter_map(property)
}
