//! Which places of a scope can hold tokens at the same time, by the fixed point of Kovalyov and
//! Esparza: what may be beside all of a node's inputs may be beside its outputs.

use std::collections::BTreeSet;

use bpmn_defs::model::{FlowIndex, Gateway, Node, NodeKind, Throw};
use bpmn_defs::{NodeIndex, Process};
use fixedbitset::FixedBitSet;

use crate::elements::armed_event;
use crate::elements::reach::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Node(NodeIndex),
    /// In front of a join.
    Input(FlowIndex),
}

impl Place {
    /// Where a token is that has taken this flow.
    pub fn after(process: &Process, flow: FlowIndex) -> Self {
        let target = process[flow].target;
        if is_join(&process[target]) { Self::Input(flow) } else { Self::Node(target) }
    }

    pub fn node(self, process: &Process) -> NodeIndex {
        match self {
            Self::Node(node) => node,
            Self::Input(flow) => process[flow].target,
        }
    }
}

pub(super) fn is_join(node: &Node) -> bool {
    node.incoming.len() > 1 && matches!(node.kind, NodeKind::Gateway(Gateway::Parallel | Gateway::Inclusive))
}

pub(super) struct Concurrency<'a> {
    process: &'a Process,
    /// By the number of a place: nodes first, then flows.
    beside: Vec<FixedBitSet>,
    /// Places whose rows have grown.
    changed: BTreeSet<usize>,
}

impl<'a> Concurrency<'a> {
    pub fn new(process: &'a Process, scope: Option<NodeIndex>, without_loops: &Graph) -> Self {
        let beside = vec![FixedBitSet::new(); process.nodes.len() + process.flows.len()];
        let nodes = (0..process.nodes.len()).filter(|&node| process.nodes[node].parent == scope);
        let mut all = Self { process, beside, changed: nodes.collect() };
        let entries = process.scope_of(scope).into_iter().flat_map(|scope| &scope.entries);
        all.mark(&entries.map(|&node| Place::Node(node)).collect::<Vec<_>>(), &FixedBitSet::new());
        let mut next = 0;
        // Sweeping on, rather than going back to each change, lets a row gather many at once.
        while let Some(&number) = all.changed.range(next..).next().or(all.changed.first()) {
            all.changed.remove(&number);
            next = number + 1;
            match all.place(number) {
                Place::Node(node) => {
                    let beside = all.beside[number].clone();
                    outputs(process, node).iter().for_each(|places| all.mark(places, &beside));
                }
                Place::Input(flow) => all.join(process[flow].target, without_loops),
            }
        }
        all
    }

    pub fn holds(&self, one: Place, other: Place) -> bool {
        self.beside[self.number(one)].contains(self.number(other))
    }

    fn join(&mut self, gateway: NodeIndex, without_loops: &Graph) {
        let node = &self.process[gateway];
        let mut rows = node.incoming.iter().map(|&flow| &self.beside[self.number(Place::Input(flow))]);
        let mut beside = rows.next().cloned().unwrap_or_default();
        if matches!(node.kind, NodeKind::Gateway(Gateway::Parallel)) {
            rows.for_each(|row| beside.intersect_with(row));
        } else {
            // An inclusive join needs only one input, but waits for whatever is on its way.
            rows.for_each(|row| beside.union_with(row));
            let coming = without_loops.upstream(&node.incoming);
            let is_awaited = |node: NodeIndex| node == gateway || coming.contains(&node);
            beside =
                beside.ones().filter(|&other| !is_awaited(self.place(other).node(self.process))).collect();
        }
        self.mark(&[Place::Node(gateway)], &beside);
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
            Place::Node(node) => node.0 as usize,
            Place::Input(flow) => self.process.nodes.len() + flow.0 as usize,
        }
    }

    fn place(&self, number: usize) -> Place {
        match number.checked_sub(self.process.nodes.len()) {
            Some(flow) => Place::Input(FlowIndex(flow as u32)),
            None => Place::Node(NodeIndex(number as u32)),
        }
    }
}

/// The ways in which a token can leave a node, each with the places that then get one. The
/// conditions on an activity's flows are taken to exclude each other, as they nearly always do.
fn outputs(process: &Process, index: NodeIndex) -> Vec<Vec<Place>> {
    let node = &process[index];
    let is_alternative = |flow: &FlowIndex| match node.kind {
        NodeKind::Gateway(Gateway::Exclusive | Gateway::EventBased) => true,
        NodeKind::Gateway(Gateway::Parallel) => false,
        _ if node.default_flow == Some(*flow) => true,
        NodeKind::Gateway(Gateway::Inclusive) => false,
        _ => process[*flow].condition.is_some(),
    };
    let (alternatives, always): (Vec<FlowIndex>, Vec<FlowIndex>) =
        node.outgoing.iter().copied().partition(is_alternative);
    let places = |flows: &[FlowIndex]| flows.iter().map(|&flow| Place::after(process, flow)).collect();
    let mut ways: Vec<Vec<Place>> = vec![places(&always)];
    ways.extend(alternatives.into_iter().map(|flow| match node.default_flow == Some(flow) {
        true => places(&[flow]),
        false => places(&[&always[..], &[flow]].concat()),
    }));
    for &event in node.activity().into_iter().flat_map(|activity| &activity.boundary_events) {
        let host = armed_event::is_repeatable(&process[event]).then_some(index);
        ways.push(host.into_iter().chain([event]).map(Place::Node).collect());
    }
    if let NodeKind::Throw(Throw::Link(target)) = node.kind {
        ways.push(vec![Place::Node(target)]);
    }
    ways
}
