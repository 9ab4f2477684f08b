//! A process, its scopes and its sequence flows.

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Action, Call, CallBinding, Element, ElementKind, Formula, Listeners, Parameter, Throw};
use crate::expr::Expression;

/// A element's place among its process's elements in document order. Stored state refers to
/// elements by it, so the numbering is part of the storage format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ElementIndex(pub u32);

/// A sequence flow's place among its process's flows in document order. Part of the storage
/// format, like [`ElementIndex`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FlowIndex(pub u32);

/// One executable `<process>`. Index it with an [`ElementIndex`] or a [`FlowIndex`].
#[derive(Debug, Default)]
pub struct Process {
    /// The element's `id`.
    pub key: String,
    pub name: Option<String>,
    /// Among the deployed processes with its key. It is 0 until the store sets it.
    pub version: i32,
    pub version_tag: Option<String>,
    pub history_time_to_live_days: Option<u32>,
    /// At any depth. A subprocess comes directly before its content.
    pub elements: Vec<Element>,
    pub flows: Vec<Flow>,
    pub scope: Scope,
    pub listeners: Listeners,
    pub element_by_id: HashMap<Arc<str>, ElementIndex>,
    /// The variables that the form of some user task doesn't let its user read.
    pub unreadable_variables: BTreeSet<String>,
}

/// A definition's id as Camunda's clients expect it. Tools take the key and the version from it.
pub fn spell_definition_id(key: &str, version: i32, number: impl std::fmt::Display) -> String {
    format!("{key}:{version}:{number}")
}

impl Process {
    /// The content of a subprocess, or of the process itself for `None`, as in [`Element::parent`].
    pub fn scope_of(&self, container: Option<ElementIndex>) -> Option<&Scope> {
        container.map_or(Some(&self.scope), |element| self[element].scope())
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.elements.iter().filter_map(Element::call)
    }

    /// Whether some call activity calls the version that was deployed together with this process.
    pub fn binds_to_deployment(&self) -> bool {
        self.calls().any(|call| matches!(call.binding, CallBinding::Deployment))
    }

    pub fn indices(&self) -> impl Iterator<Item = ElementIndex> + use<> {
        (0..self.elements.len() as u32).map(ElementIndex)
    }

    /// Where a token can go from an element. Boundary events and links are reached without a flow.
    pub fn steps_from(
        &self,
        from: ElementIndex,
    ) -> impl DoubleEndedIterator<Item = (Option<FlowIndex>, ElementIndex)> {
        let link = if let ElementKind::Throw(Throw::Link(to)) = self[from].kind { Some(to) } else { None };
        let others = self[from].boundary_events().iter().copied().chain(link).map(|to| (None, to));
        self[from].outgoing.iter().map(|&flow| (Some(flow), self[flow].target)).chain(others)
    }

    /// The subprocesses around an element, innermost first.
    pub fn ancestors(&self, element: ElementIndex) -> impl Iterator<Item = ElementIndex> {
        std::iter::successors(self[element].parent, |&parent| self[parent].parent)
    }
}

impl Index<ElementIndex> for Process {
    type Output = Element;

    fn index(&self, element: ElementIndex) -> &Element {
        &self.elements[element.0 as usize]
    }
}

impl Index<FlowIndex> for Process {
    type Output = Flow;

    fn index(&self, flow: FlowIndex) -> &Flow {
        &self.flows[flow.0 as usize]
    }
}

/// What a process or a subprocess directly holds. Lists are in document order.
#[derive(Debug, Default)]
pub struct Scope {
    /// Empty only in an embedded subprocess that begins at its `entries`.
    pub start_events: Vec<ElementIndex>,
    /// Where tokens are put when the scope is entered with no event: the plain start event, else
    /// the only start event, else the only timer. In a subprocess without start events, every activity
    /// and gateway that no flow enters (none if it is empty). Empty if a process has none of these.
    pub entries: Vec<ElementIndex>,
    /// Each has exactly one start event, and that has a trigger.
    pub event_subprocesses: Vec<ElementIndex>,
    /// Data objects with a value: variables that the scope starts with unless they are given.
    pub data_objects: Vec<Parameter>,
}

/// A sequence flow. Both ends are in the same scope.
#[derive(Debug)]
pub struct Flow {
    pub id: Arc<str>,
    pub name: Option<String>,
    pub source: ElementIndex,
    pub target: ElementIndex,
    /// Never set on a default flow, nor after a parallel or an event-based gateway.
    pub condition: Option<Formula>,
    /// While skipping is on (see [`super::Activity::skip`]), this decides in place of `condition`.
    pub skip: Option<Expression>,
    /// Run when a token takes the flow.
    pub listeners: Vec<Action>,
    /// It closes a loop. Every cycle of the model has such a flow.
    pub leads_back: bool,
}
