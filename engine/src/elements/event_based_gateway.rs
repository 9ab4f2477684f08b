//! The event-based gateway: the first of the events after it wins.

use bpmn_defs::model::{Element, ElementIndex};

use super::armed_event;
use crate::run::{Progress, Run};
use crate::state::{Stage, TokenId, Wait};
use crate::types::LoadError;

pub(super) fn arm(run: &mut Run, id: TokenId, gateway: &Element) -> Progress {
    let process = run.process;
    run.wait(id, Wait::Events);
    armed_event::arm(run, id, gateway.outgoing.iter().map(|&flow| process[flow].target));
    Ok(())
}

pub(super) fn decide(run: &mut Run, id: TokenId, winner: ElementIndex) -> Result<(), LoadError> {
    let process = run.process;
    let mut flows = run.element(id).into_iter().flat_map(|gateway| &gateway.outgoing);
    run.state.tokens[id].via = flows.find(|&&flow| process[flow].target == winner).copied();
    run.resume(id, Stage::EndListeners);
    armed_event::disarm(run, id)
}
