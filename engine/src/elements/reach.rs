//! From where a token can come to a node.

use std::collections::{BTreeMap, BTreeSet};

use bpmn_defs::model::{FlowIndex, NodeKind, Throw};
use bpmn_defs::{NodeIndex, Process};

/// The ways between the nodes of one scope: flows, links and boundary events.
pub(crate) struct Graph<'a> {
    process: &'a Process,
    scope: Option<NodeIndex>,
    /// For each node, those from which it is one step away.
    sources: BTreeMap<NodeIndex, Vec<NodeIndex>>,
}

impl<'a> Graph<'a> {
    pub fn new(process: &'a Process, scope: Option<NodeIndex>) -> Self {
        let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, node) in (0..).map(NodeIndex).zip(&process.nodes) {
            if node.parent == scope {
                targets(process, index).for_each(|target| sources.entry(target).or_default().push(index));
            }
        }
        Self { process, scope, sources }
    }

    /// Leaves out each step that leads back to a node on the way from the scope's start.
    pub fn without_loops(&self) -> Self {
        let process = self.process;
        let scope = process.scope_of(self.scope);
        let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let (mut seen, mut on_path) = (BTreeSet::new(), BTreeSet::new());
        for &start in scope.into_iter().flat_map(|scope| scope.start_events.iter().chain(&scope.entries)) {
            let mut path = Vec::new();
            let mut next = Some(start);
            loop {
                if let Some(node) = next.filter(|&node| seen.insert(node)) {
                    on_path.insert(node);
                    path.push((node, targets(process, node)));
                }
                let Some((node, rest)) = path.last_mut() else { break };
                next = rest.next();
                match next {
                    Some(target) if on_path.contains(&target) => {}
                    Some(target) => sources.entry(target).or_default().push(*node),
                    None => {
                        on_path.remove(node);
                        path.pop();
                    }
                }
            }
        }
        Self { sources, ..*self }
    }

    /// The nodes from which a token can come to one of these flows into a node without passing that.
    pub fn upstream(&self, flows: &[FlowIndex]) -> BTreeSet<NodeIndex> {
        let end = flows.first().map(|&flow| self.process[flow].target);
        let mut found = BTreeSet::new();
        let mut open: Vec<NodeIndex> = flows.iter().map(|&flow| self.process[flow].source).collect();
        while let Some(node) = open.pop() {
            if Some(node) != end && found.insert(node) {
                open.extend(self.sources.get(&node).into_iter().flatten());
            }
        }
        found
    }
}

fn targets(process: &Process, index: NodeIndex) -> impl Iterator<Item = NodeIndex> {
    let node = &process[index];
    let others = match &node.kind {
        NodeKind::Activity(activity) => &activity.boundary_events[..],
        NodeKind::Throw(Throw::Link(target)) => std::slice::from_ref(target),
        _ => &[],
    };
    node.outgoing.iter().map(|&flow| process[flow].target).chain(others.iter().copied())
}
