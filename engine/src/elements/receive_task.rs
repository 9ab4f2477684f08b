//! Receive tasks.

use bpmn_defs::model::{ActivityKind, Name, Process};

use super::catch_event;
use crate::run::{Progress, Run};
use crate::state::{Token, TokenId, Wait};
use crate::types::EventKind;

pub(super) fn receive(run: &mut Run, id: TokenId, message: Option<&Name>) -> Progress {
    match message {
        Some(name) => catch_event::subscribe(run, id, EventKind::Message, name)?,
        None => run.wait(id, Wait::Proceed),
    }
    Ok(())
}

pub(crate) fn is_waiting(process: &Process, token: &Token) -> bool {
    let activity = token.element.and_then(|element| process[element].activity());
    matches!(token.wait, Some(Wait::Proceed | Wait::Subscription { .. }))
        && activity.is_some_and(|activity| matches!(activity.kind, ActivityKind::Receive { .. }))
}
