//! What a caller needs when a command can't be applied, or the saved state can't be read.

use std::sync::Arc;

use bpmn_defs::Process;
use jiff::Timestamp;

use crate::elements;
use crate::run::{Run, element_id};
use crate::state::State;
use crate::types::{Identity, Incident, InstanceId, LoadError, Saved, Status, Step, View, Work};

/// The element that waits for this timer, subscription or call.
pub fn waiting_element(process: &Process, saved: &Saved, wait: i64) -> Result<Option<Arc<str>>, LoadError> {
    let mut state = State::load(saved)?;
    let token = state.waiter(wait)?.map(|(token, _)| token);
    Ok(token.map(|token| element_id(process, &state.tokens[token])))
}

/// A cancelled instance without variables, to take the place of one that can't be read. The caller
/// has to remove what that one waited for.
pub fn cancelled(process: &Process, identity: Identity, now: Timestamp) -> Step {
    let mut run = Run::new(process, State::new(identity, now.into()));
    elements::process::end(&mut run, Status::Cancelled).expect("a new instance has all its parts at hand");
    run.finish()
}

impl View {
    /// For an instance of which nothing more is known.
    pub fn blank(status: Status, suspended: bool) -> Self {
        Self { status, suspended, at_rest: true, ..Self::default() }
    }
}

impl Work {
    /// For an incident that is kept outside its instance's state.
    pub fn of_incident(instance: InstanceId, incident: Incident, is_suspended: bool) -> Self {
        Self {
            id: incident.id.0,
            element_id: incident.element_id.clone(),
            execution: instance.to_string(),
            is_suspended,
            created_at: Some(incident.created_at),
            attempts_left: Some(0),
            incident: Some(incident),
            ..Self::default()
        }
    }
}
