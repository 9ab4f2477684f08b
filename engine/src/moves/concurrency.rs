//! Which places of a scope can hold tokens at the same time, by the fixed point of Kovalyov and
//! Esparza: what may be beside all of an element's inputs may be beside its outputs.

use std::collections::BTreeSet;

use bpmn_defs::model::{Element, ElementIndex, ElementKind, FlowIndex, Gateway, Process, Throw};
use fixedbitset::FixedBitSet;

use crate::elements::armed_event;
use crate::elements::reach::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Element(ElementIndex),
    /// In front of a join.
    Input(FlowIndex),
}

impl Place {
    /// Where a token is that has taken this flow.
    pub fn after(process: &Process, flow: FlowIndex) -> Self {
        let target = process[flow].target;
        if is_join(&process[target]) { Self::Input(flow) } else { Self::Element(target) }
    }

    pub fn element(self, process: &Process) -> ElementIndex {
        match self {
            Self::Element(element) => element,
            Self::Input(flow) => process[flow].target,
        }
    }
}

pub(super) fn is_join(element: &Element) -> bool {
    element.incoming.len() > 1
        && matches!(element.kind, ElementKind::Gateway(Gateway::Parallel | Gateway::Inclusive))
}

pub(super) struct Concurrency<'a> {
    process: &'a Process,
    /// By the number of a place: elements first, then flows.
    beside: Vec<FixedBitSet>,
    /// Places whose rows have grown.
    changed: BTreeSet<usize>,
}

impl<'a> Concurrency<'a> {
    pub fn new(process: &'a Process, scope: Option<ElementIndex>, without_loops: &Graph) -> Self {
        let beside = vec![FixedBitSet::new(); process.elements.len() + process.flows.len()];
        let elements =
            (0..process.elements.len()).filter(|&element| process.elements[element].parent == scope);
        let mut all = Self { process, beside, changed: elements.collect() };
        let entries = process.scope_of(scope).into_iter().flat_map(|scope| &scope.entries);
        all.mark(&entries.map(|&element| Place::Element(element)).collect::<Vec<_>>(), &FixedBitSet::new());
        let mut next = 0;
        // Sweep over the places in order, so that each takes in many changes at once.
        while let Some(&number) = all.changed.range(next..).next().or(all.changed.first()) {
            all.changed.remove(&number);
            next = number + 1;
            match all.place(number) {
                Place::Element(element) => {
                    let beside = all.beside[number].clone();
                    outputs(process, element).iter().for_each(|places| all.mark(places, &beside));
                }
                Place::Input(flow) => all.join(process[flow].target, without_loops),
            }
        }
        all
    }

    pub fn holds(&self, one: Place, other: Place) -> bool {
        self.beside[self.number(one)].contains(self.number(other))
    }

    fn join(&mut self, gateway: ElementIndex, without_loops: &Graph) {
        let element = &self.process[gateway];
        let mut rows = element.incoming.iter().map(|&flow| &self.beside[self.number(Place::Input(flow))]);
        let mut beside = rows.next().cloned().unwrap_or_default();
        if element.is_gateway(Gateway::Parallel) {
            rows.for_each(|row| beside.intersect_with(row));
        } else {
            // An inclusive join needs only one input, but waits for whatever is on its way.
            rows.for_each(|row| beside.union_with(row));
            let coming = without_loops.upstream(&element.incoming);
            let is_awaited = |element: ElementIndex| element == gateway || coming.contains(&element);
            beside =
                beside.ones().filter(|&other| !is_awaited(self.place(other).element(self.process))).collect();
        }
        self.mark(&[Place::Element(gateway)], &beside);
    }

    /// These places get their tokens together, while those in `beside` may have one.
    fn mark(&mut self, places: &[Place], beside: &FixedBitSet) {
        for (index, &place) in places.iter().enumerate() {
            let number = self.number(place);
            let siblings = places[..index].iter().map(|&other| self.number(other));
            for other in beside.difference(&self.beside[number]).chain(siblings).collect::<Vec<_>>() {
                if !self.beside[number].contains(other) {
                    self.beside[number].grow_and_insert(other);
                    self.beside[other].grow_and_insert(number);
                    self.changed.extend([number, other]);
                }
            }
        }
    }

    fn number(&self, place: Place) -> usize {
        match place {
            Place::Element(element) => element.0 as usize,
            Place::Input(flow) => self.process.elements.len() + flow.0 as usize,
        }
    }

    fn place(&self, number: usize) -> Place {
        match number.checked_sub(self.process.elements.len()) {
            Some(flow) => Place::Input(FlowIndex(flow as u32)),
            None => Place::Element(ElementIndex(number as u32)),
        }
    }
}

/// The ways in which a token can leave an element, each with the places that then get one. The
/// conditions on an activity's flows are taken to exclude each other, as they nearly always do.
fn outputs(process: &Process, index: ElementIndex) -> Vec<Vec<Place>> {
    let element = &process[index];
    let is_alternative = |flow: &FlowIndex| match element.kind {
        ElementKind::Gateway(Gateway::Exclusive | Gateway::EventBased) => true,
        ElementKind::Gateway(Gateway::Parallel) => false,
        _ if element.default_flow == Some(*flow) => true,
        ElementKind::Gateway(Gateway::Inclusive) => false,
        _ => process[*flow].condition.is_some(),
    };
    let (alternatives, always): (Vec<FlowIndex>, Vec<FlowIndex>) =
        element.outgoing.iter().copied().partition(is_alternative);
    let places = |flows: &[FlowIndex]| flows.iter().map(|&flow| Place::after(process, flow)).collect();
    let mut ways: Vec<Vec<Place>> = vec![places(&always)];
    ways.extend(alternatives.into_iter().map(|flow| match element.default_flow == Some(flow) {
        true => places(&[flow]),
        false => places(&[&always[..], &[flow]].concat()),
    }));
    for &event in element.boundary_events() {
        let host = armed_event::is_repeatable(&process[event]).then_some(index);
        ways.push(host.into_iter().chain([event]).map(Place::Element).collect());
    }
    if let ElementKind::Throw(Throw::Link(target)) = element.kind {
        ways.push(vec![Place::Element(target)]);
    }
    ways
}
