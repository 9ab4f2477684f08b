//! The parallel join: one token from each incoming flow.

use std::collections::BTreeMap;

use bpmn_defs::model::{ElementIndex, FlowIndex};

use super::element_of;
use crate::run::{Progress, Run};
use crate::state::{Stage, TokenId, Wait};
use crate::types::{LoadError, Status};

/// The oldest token that waits on each flow into a gateway.
pub(super) type Arrivals = BTreeMap<FlowIndex, TokenId>;

/// For each join in each scope, a lower bound on the tokens that it still needs. Without this cache, a wide
/// fork would take time that is quadratic in its width.
pub(crate) type MissingTokens = BTreeMap<(TokenId, ElementIndex), usize>;

pub(super) fn join(run: &mut Run, id: TokenId) -> Progress {
    run.wait(id, Wait::Join);
    let (scope, gateway) = (run.state.tokens.parent(id), element_of(run, id));
    if let Some(missing @ 2..) = run.missing_tokens.get_mut(&(scope, gateway)) {
        *missing -= 1;
        return Ok(());
    }
    let arrivals = arrivals(run, scope, gateway);
    run.spend(arrivals.len() / 32);
    let missing = run.process[gateway].incoming.len().abs_diff(arrivals.len());
    run.missing_tokens.insert((scope, gateway), missing);
    if missing == 0 {
        pass_join(run, arrivals)?;
    }
    Ok(())
}

pub(super) fn arrivals(run: &Run, scope: TokenId, gateway: ElementIndex) -> Arrivals {
    let mut arrivals = Arrivals::new();
    for (id, token) in run.state.tokens.children(scope) {
        if let (Some(Wait::Join), Some(flow)) =
            (&token.wait, token.via.filter(|_| token.element == Some(gateway)))
        {
            arrivals.entry(flow).or_insert(id);
        }
    }
    arrivals
}

/// One of the tokens passes the gateway, and the others end.
pub(super) fn pass_join(run: &mut Run, arrivals: Arrivals) -> Result<(), LoadError> {
    let after = arrivals.values().filter_map(|&id| run.record_stop(id)).collect();
    let mut tokens = arrivals.into_values();
    let Some(survivor) = tokens.next() else { return Ok(()) };
    run.state.tokens[survivor].after = after;
    run.resume(survivor, Stage::Begin);
    for id in tokens {
        run.end_wait(id);
        run.remove(id)?;
    }
    Ok(())
}

/// An instance that waits for nothing but its own joins would be stuck in silence.
pub(crate) fn report_deadlock(run: &mut Run) -> Result<(), LoadError> {
    if run.state.head.status != Status::Active || run.state.head.open.outward > 0 {
        return Ok(());
    }
    run.state.load_all()?;
    let stuck = run.state.tokens.iter().find(|(_, token)| matches!(token.wait, Some(Wait::Join)));
    if let Some((id, _)) = stuck {
        let gateway = element_of(run, id);
        let arrivals = arrivals(run, run.state.tokens.parent(id), gateway);
        let empty = run.process[gateway].incoming.iter().filter(|flow| !arrivals.contains_key(flow));
        let empty: Vec<&str> = empty.map(|&flow| &*run.process[flow].id).collect();
        let message = format!(
            "the join waits for a token on `{}`, and none can come any more; \
             merge paths that exclude each other with an exclusive or an inclusive gateway",
            empty.join("`, `")
        );
        run.end_wait(id);
        run.raise_incident(id, &message);
    }
    Ok(())
}
