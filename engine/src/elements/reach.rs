//! Reachability: from which elements a token can get to another.

use std::collections::{BTreeMap, BTreeSet};

use bpmn_defs::model::{ElementIndex, FlowIndex, Process};

/// The ways between the elements of one scope: flows, links and boundary events.
pub(crate) struct Graph<'a> {
    process: &'a Process,
    scope: Option<ElementIndex>,
    /// For each element, those from which it is one step away.
    sources: BTreeMap<ElementIndex, Vec<ElementIndex>>,
}

impl<'a> Graph<'a> {
    pub fn new(process: &'a Process, scope: Option<ElementIndex>) -> Self {
        let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for from in process.indices().filter(|&element| process[element].parent == scope) {
            process.steps_from(from).for_each(|(_, to)| sources.entry(to).or_default().push(from));
        }
        Self { process, scope, sources }
    }

    /// Leaves out each step that leads back to an element on the way from the scope's start.
    pub fn without_loops(&self) -> Self {
        let process = self.process;
        let scope = process.scope_of(self.scope);
        let mut sources: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let (mut seen, mut on_path) = (BTreeSet::new(), BTreeSet::new());
        for &start in scope.into_iter().flat_map(|scope| scope.start_events.iter().chain(&scope.entries)) {
            let mut path = Vec::new();
            let mut next = Some(start);
            loop {
                if let Some(element) = next.filter(|&element| seen.insert(element)) {
                    on_path.insert(element);
                    path.push((element, process.steps_from(element)));
                }
                let Some((element, rest)) = path.last_mut() else { break };
                next = rest.next().map(|(_, to)| to);
                match next {
                    Some(target) if on_path.contains(&target) => {}
                    Some(target) => sources.entry(target).or_default().push(*element),
                    None => {
                        on_path.remove(element);
                        path.pop();
                    }
                }
            }
        }
        Self { sources, ..*self }
    }

    /// The elements from which a token can reach one of these flows without passing their common target.
    pub fn upstream(&self, flows: &[FlowIndex]) -> BTreeSet<ElementIndex> {
        let end = flows.first().map(|&flow| self.process[flow].target);
        let mut found = BTreeSet::new();
        let mut open: Vec<ElementIndex> = flows.iter().map(|&flow| self.process[flow].source).collect();
        while let Some(element) = open.pop() {
            if Some(element) != end && found.insert(element) {
                open.extend(self.sources.get(&element).into_iter().flatten());
            }
        }
        found
    }
}
