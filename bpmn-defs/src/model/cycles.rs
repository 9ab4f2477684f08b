//! Finds the sequence flows that lead back in a loop.

use super::{ElementIndex, ElementKind, FlowIndex, Process};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    NotReached,
    OnPath,
    Done,
}

/// Marks at least one flow of every cycle: one that a depth-first search finds to lead to its own path.
pub(crate) fn mark_back_flows(process: &mut Process) {
    let mut search = vec![Search::NotReached; process.elements.len()];
    let (entries, others): (Vec<_>, Vec<_>) = process.indices().partition(|&element| {
        let is_reached_otherwise =
            matches!(process[element].kind, ElementKind::Boundary(_) | ElementKind::LinkCatch);
        process[element].incoming.is_empty() && !is_reached_otherwise
    });
    for first in entries.into_iter().chain(others) {
        // Each element of the path, with the last flow before it and the steps from it that are left.
        let mut path = vec![(None, None, vec![(None, first)])];
        while let Some((element, last_flow, steps)) = path.last_mut() {
            let Some((flow, next)) = steps.pop() else {
                element.iter().for_each(|element: &ElementIndex| search[element.0 as usize] = Search::Done);
                path.pop();
                continue;
            };
            let flow: Option<FlowIndex> = flow.or(*last_flow);
            match (search[next.0 as usize], flow) {
                (Search::NotReached, _) => {
                    search[next.0 as usize] = Search::OnPath;
                    path.push((Some(next), flow, process.steps_from(next).rev().collect()));
                }
                (Search::OnPath, Some(flow)) => process.flows[flow.0 as usize].leads_back = true,
                _ => {}
            }
        }
    }
}
