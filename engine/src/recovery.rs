//! What a caller needs when a command can't be applied, or the saved state can't be read.

use std::sync::Arc;

use bpmn_defs::{Process, Variables};
use jiff::Timestamp;

use crate::run::{Run, element_id};
use crate::state::State;
use crate::{Identity, Incident, InstanceId, LoadError, Saved, Status, Step, Timing, View, Work, elements};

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
        Self {
            status,
            suspended,
            at_rest: true,
            active: Vec::new(),
            variables: Variables::new(),
            incidents: Vec::new(),
            failed_jobs: Vec::new(),
            timing: Timing::default(),
        }
    }
}

impl Work {
    /// For an incident that is kept outside its instance's state.
    pub fn of_incident(instance: InstanceId, incident: Incident, is_suspended: bool) -> Self {
        Self {
            id: incident.id.0,
            element_id: incident.element_id.clone(),
            element: None,
            execution: instance.to_string(),
            visit: None,
            business_key: None,
            is_suspended,
            job_type: None,
            priority: 0,
            created_at: Some(incident.created_at),
            due_at: None,
            attempt: 0,
            attempts_left: Some(0),
            has_counted_attempts: false,
            failure: None,
            incident: Some(incident),
        }
    }
}
