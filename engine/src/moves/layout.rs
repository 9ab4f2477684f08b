//! What the shape of one scope says about a set of tokens in it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use bpmn_defs::model::{Element, ElementIndex, FlowIndex, Gateway, Process};
use fixedbitset::FixedBitSet;

use super::concurrency::{Concurrency, Place, is_join};
use crate::elements::reach::Graph;

pub(super) struct Layout<'a> {
    process: &'a Process,
    pub concurrency: Concurrency<'a>,
    with_loops: Graph<'a>,
    without_loops: Graph<'a>,
    parallel_joins: Vec<ElementIndex>,
    /// The elements that lead to a place, by whether loops count.
    upstream: RefCell<BTreeMap<(Place, bool), FixedBitSet>>,
    /// The flows into parallel joins that a place feeds.
    fed: RefCell<BTreeMap<Place, Rc<[FlowIndex]>>>,
}

impl<'a> Layout<'a> {
    pub fn new(process: &'a Process, scope: Option<ElementIndex>) -> Self {
        let with_loops = Graph::new(process, scope);
        let without_loops = with_loops.without_loops();
        let is_parallel_join =
            |it: &Element| it.parent == scope && is_join(it) && it.is_gateway(Gateway::Parallel);
        Self {
            process,
            concurrency: Concurrency::new(process, scope, &without_loops),
            with_loops,
            without_loops,
            parallel_joins: process.indices().filter(|&it| is_parallel_join(&process[it])).collect(),
            upstream: RefCell::default(),
            fed: RefCell::default(),
        }
    }

    /// Whether one of the places lies on the way to the other.
    pub fn are_in_line(&self, one: Place, other: Place) -> bool {
        self.leads(one, other, false) || self.leads(other, one, false)
    }

    fn leads(&self, from: Place, to: Place, by_loops: bool) -> bool {
        let start = from.element(self.process);
        let mut upstream = self.upstream.borrow_mut();
        let upstream = upstream.entry((to, by_loops)).or_insert_with(|| {
            let graph = if by_loops { &self.with_loops } else { &self.without_loops };
            let elements = match to {
                Place::Element(element) => graph.upstream(&self.process[element].incoming),
                Place::Input(flow) => graph.upstream(&[flow]),
            };
            elements.into_iter().map(|element| element.0 as usize).collect()
        });
        from == to || Place::Element(start) == to || upstream.contains(start.0 as usize)
    }

    /// Whether a token at `from` can reach this flow into a join without going back through the fork.
    pub fn feeds(&self, from: Place, flow: FlowIndex) -> bool {
        let input = Place::Input(flow);
        self.leads(from, input, false)
            || (self.leads(from, input, true) && !self.concurrency.holds(from, input))
    }

    fn fed_by(&self, from: Place) -> Rc<[FlowIndex]> {
        let inputs = self.parallel_joins.iter().flat_map(|&join| &self.process[join].incoming).copied();
        let mut fed = self.fed.borrow_mut();
        fed.entry(from).or_insert_with(|| inputs.filter(|&flow| self.feeds(from, flow)).collect()).clone()
    }

    pub fn is_heading_for(&self, from: Place, join: ElementIndex) -> bool {
        self.fed_by(from).iter().any(|&flow| self.process[flow].target == join)
    }

    /// The parallel joins that some of these tokens would wait at for ever, each with a flow that
    /// stays empty.
    pub fn starved(&self, tokens: &[Place]) -> Vec<(ElementIndex, FlowIndex)> {
        let mut fed = FixedBitSet::with_capacity(self.process.flows.len());
        for &from in tokens {
            fed.extend(self.fed_by(from).iter().map(|flow| flow.0 as usize));
        }
        let is_fed = |flow: &FlowIndex| fed.contains(flow.0 as usize);
        let starved = self.parallel_joins.iter().filter_map(|&join| {
            let inputs = &self.process[join].incoming;
            let empty = inputs.iter().find(|flow| !is_fed(flow))?;
            inputs.iter().any(is_fed).then_some((join, *empty))
        });
        starved.collect()
    }
}
