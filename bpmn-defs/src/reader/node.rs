//! What all flow nodes share, and the choice of their kind.

use super::Reader;
use super::outline::{Outline, Placed};
use crate::model::{ErrorRule, Gateway, JobPolicy, Node, NodeKind, Setting};
use crate::xml::Item;

/// Camunda ranks external tasks by `taskPriority` and all other jobs by `jobPriority`.
pub struct Priorities {
    job: Option<Setting<i32>>,
    external: Option<Setting<i32>>,
}

impl<'a> Reader<'a> {
    pub(super) fn node(&mut self, placed: Placed<'a>, outline: &Outline<'a>, inherited: &Priorities) -> Node {
        let element = placed.element;
        let kind = match element.name() {
            "startEvent" => self.start_event(element),
            "intermediateCatchEvent" => self.catch_event(element),
            "boundaryEvent" => self.boundary_event(placed, outline),
            "intermediateThrowEvent" => NodeKind::Throw(self.throw(placed, outline)),
            "endEvent" => NodeKind::End(self.throw(placed, outline)),
            "exclusiveGateway" => NodeKind::Gateway(Gateway::Exclusive),
            "parallelGateway" => NodeKind::Gateway(Gateway::Parallel),
            "inclusiveGateway" => NodeKind::Gateway(Gateway::Inclusive),
            "eventBasedGateway" => NodeKind::Gateway(Gateway::EventBased),
            _ => NodeKind::Activity(Box::new(self.activity(element))),
        };
        let (inputs, outputs) = self.mappings(element.extensions("inputOutput"));
        Node {
            id: self.id(element),
            name: element.attribute("name").map(Item::to_text),
            parent: placed.parent,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            default_flow: None,
            listeners: self.listeners(element),
            inputs,
            outputs,
            jobs: self.job_policy(placed, outline, inherited),
            kind,
        }
    }

    pub(super) fn priorities(&mut self, element: &Item) -> Priorities {
        Priorities {
            job: element.vendor("jobPriority").and_then(|priority| self.number(priority)),
            external: element.vendor("taskPriority").and_then(|priority| self.number(priority)),
        }
    }

    fn job_policy(&mut self, placed: Placed<'a>, outline: &Outline<'a>, inherited: &Priorities) -> JobPolicy {
        let element = placed.element;
        let implementation = element.child("messageEventDefinition").unwrap_or(element);
        let own = self.priorities(element);
        let external = self.priorities(implementation).external.or(own.external);
        let priority = if implementation.vendor("topic").is_some() {
            external.or_else(|| inherited.external.clone())
        } else {
            None
        };
        // In a loop, the inner cycle is that of the iterations, which are what Weir runs as jobs.
        let cycles: Vec<_> = loop_and_element(element)
            .flat_map(|holder| holder.extensions("failedJobRetryTimeCycle"))
            .filter_map(|cycle| self.retry_cycle(cycle.filled()?))
            .collect();
        let mut around = std::iter::successors(Some(placed), |inner| inner.parent.map(|it| outline.node(it)));
        JobPolicy {
            is_exclusive: around.find_map(|placed| hint(placed.element, "exclusive")).unwrap_or(true),
            is_async: ["async", "asyncBefore"].iter().any(|name| hint(element, name) == Some(true)),
            priority: priority.or(own.job).or_else(|| inherited.job.clone()),
            retries: cycles.into_iter().next(),
            error_rules: match implementation.vendor("topic") {
                Some(_) => {
                    element.extensions("errorEventDefinition").filter_map(|it| self.error_rule(it)).collect()
                }
                None => Vec::new(),
            },
            properties: element.extensions("properties").flat_map(properties).collect(),
        }
    }

    /// Camunda passes over one that lacks its error or its expression.
    fn error_rule(&mut self, definition: &'a Item) -> Option<ErrorRule> {
        let code = self.coded(definition, "error").key.clone();
        let known = std::mem::take(&mut self.job_types);
        let condition = self.optional_expression(definition.attribute("expression"));
        // Its calls are on `externalTask`, and none of them is a job.
        self.job_types = known;
        definition.settle();
        if code.is_none() || definition.attribute("expression").is_none() {
            let message =
                "the errorEventDefinition lacks an error code or an expression, so it never applies";
            self.warn(definition, message, "Give it both, or remove it.");
        }
        Some(ErrorRule { condition: condition?, code: code? })
    }
}

fn loop_and_element(element: &Item) -> impl Iterator<Item = &Item> {
    element.child("multiInstanceLoopCharacteristics").into_iter().chain([element])
}

/// The vendors' engines take any text but `true` for false, so no value is refused.
fn hint(element: &Item, name: &str) -> Option<bool> {
    let stated = loop_and_element(element).find_map(|holder| holder.vendor(name))?;
    Some(stated.text.eq_ignore_ascii_case("true"))
}

fn properties(list: &Item) -> impl Iterator<Item = (String, Option<String>)> {
    list.settle();
    let property =
        |it: &Item| Some((it.attribute("name")?.to_text(), it.attribute("value").map(Item::to_text)));
    list.all("property").filter_map(property)
}
