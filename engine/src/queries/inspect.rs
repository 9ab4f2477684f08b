//! Reads where an instance is, and its active visits.

use bpmn_defs::model::{ActivityKind, ElementKind, Gateway, Process, Throw};
use jiff::Timestamp;

use crate::run::{element_id, shown_incident, shown_visit};
use crate::state::{Role, State, Token, TokenId, Wait};
use crate::types::{LoadError, Saved, View, Visit, VisitId};

/// The instance as its users see it at `now`.
pub fn view(process: &Process, saved: &Saved, now: Timestamp) -> Result<View, LoadError> {
    let mut state = State::load(saved)?;
    state.advance_clock(now);
    let variables = state.variables(TokenId::ROOT, 1, |_| true)?;
    state.load_all()?;
    let tokens = || state.tokens.iter().map(|(_, token)| token);
    let failed = state.tokens.iter().filter(|(_, it)| it.job.as_ref().is_some_and(|job| job.failures > 0));
    Ok(View {
        status: state.head.status,
        suspended: state.head.suspended,
        at_rest: state.is_at_rest(),
        active: tokens()
            .filter(|token| is_active(process, token))
            .map(|token| element_id(process, token))
            .collect(),
        variables,
        incidents: tokens().filter_map(|token| shown_incident(process, token)).collect(),
        failed_jobs: failed
            .filter_map(|(id, _)| state.work(process, id).filter(|it| it.incident.is_none()))
            .collect(),
        timing: state.head.clock.timing(),
    })
}

pub(crate) fn is_active(process: &Process, token: &Token) -> bool {
    let Some(element) = token.element.filter(|_| token.visit.is_some() && !token.is_terminating()) else {
        return false;
    };
    if token.role == Role::Loop && !token.wait.as_ref().is_some_and(Wait::is_outward) {
        return false;
    }
    match &process[element].kind {
        ElementKind::Activity(activity) => !matches!(activity.kind, ActivityKind::Subprocess(_)),
        ElementKind::Catch(_) | ElementKind::Gateway(Gateway::EventBased) => true,
        ElementKind::Throw(thrown) | ElementKind::End(thrown) => matches!(thrown, Throw::Message(_)),
        _ => false,
    }
}

/// Visits that have begun and not ended, in id order, from those above `after`.
pub fn active_visits(
    process: &Process,
    saved: &Saved,
    after: Option<VisitId>,
    limit: usize,
) -> Result<Vec<Visit>, LoadError> {
    let mut state = State::load(saved)?;
    state.load_all()?;
    let visits = state.tokens.iter().filter_map(|(_, token)| shown_visit(process, token));
    let mut visits: Vec<Visit> = visits.filter(|visit| Some(visit.id) > after).collect();
    visits.sort_unstable_by_key(|visit| visit.id);
    visits.truncate(limit);
    Ok(visits)
}
