//! What the shape of one scope says about a set of tokens in it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use bpmn_defs::model::{FlowIndex, Gateway, NodeKind};
use bpmn_defs::{NodeIndex, Process};

use super::concurrency::{Concurrency, Place, is_join};
use crate::elements::reach::Graph;

pub(super) struct Layout<'a> {
    process: &'a Process,
    pub concurrency: Concurrency<'a>,
    with_loops: Graph<'a>,
    without_loops: Graph<'a>,
    parallel_joins: Vec<NodeIndex>,
    /// The nodes that lead to a place, by whether loops count.
    upstream: RefCell<BTreeMap<(Place, bool), BTreeSet<NodeIndex>>>,
}

impl<'a> Layout<'a> {
    pub fn new(process: &'a Process, scope: Option<NodeIndex>) -> Self {
        let with_loops = Graph::new(process, scope);
        let without_loops = with_loops.without_loops();
        let joins = (0..).map(NodeIndex).zip(&process.nodes).filter(|(_, node)| {
            node.parent == scope && is_join(node) && matches!(node.kind, NodeKind::Gateway(Gateway::Parallel))
        });
        Self {
            process,
            concurrency: Concurrency::new(process, scope, &without_loops),
            with_loops,
            without_loops,
            parallel_joins: joins.map(|(index, _)| index).collect(),
            upstream: RefCell::default(),
        }
    }

    /// Whether one of the places lies on the way to the other.
    pub fn are_in_line(&self, one: Place, other: Place) -> bool {
        self.leads(one, other, false) || self.leads(other, one, false)
    }

    fn leads(&self, from: Place, to: Place, by_loops: bool) -> bool {
        let start = from.node(self.process);
        let mut upstream = self.upstream.borrow_mut();
        let upstream = upstream.entry((to, by_loops)).or_insert_with(|| {
            let graph = if by_loops { &self.with_loops } else { &self.without_loops };
            match to {
                Place::Node(node) => graph.upstream(&self.process[node].incoming),
                Place::Input(flow) => graph.upstream(&[flow]),
            }
        });
        from == to || Place::Node(start) == to || upstream.contains(&start)
    }

    /// Whether a join can count on this token for that flow. It can't if the token would have to
    /// go back round the fork.
    pub fn feeds(&self, from: Place, flow: FlowIndex) -> bool {
        let input = Place::Input(flow);
        self.leads(from, input, false)
            || (self.leads(from, input, true) && !self.concurrency.holds(from, input))
    }

    pub fn is_heading_for(&self, from: Place, join: NodeIndex) -> bool {
        self.process[join].incoming.iter().any(|&flow| self.feeds(from, flow))
    }

    /// The parallel joins that some of these tokens would wait at for ever, each with a flow that
    /// stays empty.
    pub fn starved(&self, tokens: &[Place]) -> Vec<(NodeIndex, FlowIndex)> {
        let starved = self.parallel_joins.iter().filter_map(|&join| {
            let is_fed = |flow: &&FlowIndex| tokens.iter().any(|&from| self.feeds(from, **flow));
            let (fed, empty): (Vec<FlowIndex>, Vec<FlowIndex>) =
                self.process[join].incoming.iter().partition(is_fed);
            fed.first().and(empty.first()).map(|&flow| (join, flow))
        });
        starved.collect()
    }
}
