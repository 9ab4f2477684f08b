//! Receive tasks.

use bpmn_defs::NodeIndex;
use bpmn_defs::model::{ActivityKind, Name};

use super::catch_event;
use crate::run::{Progress, Run};
use crate::state::{TokenId, Wait};
use crate::{EventKind, LoadError};

pub(super) fn receive(run: &mut Run, id: TokenId, message: Option<&Name>) -> Progress {
    match message {
        Some(name) => catch_event::subscribe(run, id, EventKind::Message, name)?,
        None => run.wait(id, Wait::Proceed),
    }
    Ok(())
}

pub(crate) fn waiting_at(run: &mut Run, element_id: &str) -> Result<Option<TokenId>, LoadError> {
    let process = run.process;
    let is_receive = |node: &NodeIndex| {
        process[*node].activity().is_some_and(|it| matches!(it.kind, ActivityKind::Receive { .. }))
    };
    let Some(node) = process.node_by_id.get(element_id).copied().filter(is_receive) else { return Ok(None) };
    run.state.load_all()?;
    let mut there = run.state.tokens.iter().filter(|(_, token)| token.node == Some(node));
    Ok(there
        .find(|(_, token)| matches!(token.wait, Some(Wait::Proceed | Wait::Subscription { .. })))
        .map(|(id, _)| id))
}
