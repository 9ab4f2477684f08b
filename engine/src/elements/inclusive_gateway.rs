//! The inclusive join: it fires once no other token is on its way to an empty incoming flow.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use bpmn_defs::model::{ElementIndex, FlowIndex, Gateway};

use super::parallel_gateway::{Arrivals, arrivals, pass_join};
use super::reach::Graph;
use crate::run::{Progress, Run};
use crate::state::{Flag, TokenId, Wait};
use crate::types::LoadError;

pub(super) fn join(run: &mut Run, id: TokenId) -> Progress {
    run.wait(id, Wait::Join);
    let scope = run.state.tokens.parent(id);
    run.state.tokens[scope].flags.set(Flag::Merging, true);
    note_move(run, scope);
    Ok(())
}

/// Any move in a scope may be the one that its joins were waiting for.
pub(crate) fn note_move(run: &mut Run, scope: TokenId) {
    if run.state.tokens[scope].flags.has(Flag::Merging) {
        run.state.head.agenda.merges.insert(scope, run.lineage);
    }
}

/// Fires one of the scope's joins that is ready. The others are checked again when its token moves.
pub(crate) fn merge(run: &mut Run, scope: TokenId) -> Result<(), LoadError> {
    run.state.load_pages([scope.page()])?;
    let process = run.process;
    let gateways: BTreeSet<ElementIndex> = (run.state.tokens.children(scope))
        .filter_map(|(_, token)| token.element.filter(|_| matches!(token.wait, Some(Wait::Join))))
        .filter(|&element| process[element].is_gateway(Gateway::Inclusive))
        .collect();
    if gateways.is_empty() && run.state.tokens.get(scope).is_some() {
        run.state.tokens[scope].flags.set(Flag::Merging, false);
    }
    for gateway in gateways {
        run.spend(process.elements.len() / 32);
        let arrivals = arrivals(run, scope, gateway);
        if is_ready(run, scope, gateway, &arrivals) {
            note_move(run, scope);
            return pass_join(run, arrivals);
        }
    }
    Ok(())
}

/// As in BPMN 2.0.2, the join doesn't wait for a token that could also arrive by a flow which has one
/// already, provided that this token can reach an empty flow only by going round a loop.
fn is_ready(run: &Run, scope: TokenId, gateway: ElementIndex, arrivals: &Arrivals) -> bool {
    let (filled, empty): (Vec<FlowIndex>, Vec<FlowIndex>) =
        run.process[gateway].incoming.iter().partition(|flow| arrivals.contains_key(flow));
    let graph = LazyCell::new(|| Graph::new(run.process, run.process[gateway].parent));
    let to_empty = LazyCell::new(|| graph.upstream(&empty));
    let to_filled = LazyCell::new(|| graph.upstream(&filled));
    let straight_to_empty = LazyCell::new(|| graph.without_loops().upstream(&empty));
    let mut others = run.state.tokens.children(scope).map(|(_, token)| token);
    !others.any(|token| match token.element {
        _ if token.is_auxiliary() || token.is_terminating() => false,
        Some(element) if element == gateway => token.via.is_some_and(|flow| empty.contains(&flow)),
        Some(element) => {
            to_empty.contains(&element)
                && (!to_filled.contains(&element) || straight_to_empty.contains(&element))
        }
        None => false,
    })
}
