//! Reads an instance without changing it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bpmn_defs::expr::{Expression, Property};
use bpmn_defs::model::{Action, ActivityKind, Formula, Gateway, NodeKind, Parameter, Throw};
use bpmn_defs::{Process, Variables};
use jiff::Timestamp;

use crate::run::{Facts, element_id, event_name, local_scope, shown_incident, shown_visit};
use crate::state::{Role, Stage, State, Token, TokenId, Wait, page_of};
use crate::{JobId, JobInput, LoadError, Saved, Script, View, Visit, VisitId};

/// The instance as its users see it at `now`.
pub fn view(process: &Process, saved: &Saved, now: Timestamp) -> Result<View, LoadError> {
    let mut state = State::load(saved)?;
    state.advance_clock(now);
    let variables = state.variables(TokenId::ROOT, 1, |_| true)?;
    state.load_all()?;
    let tokens = || state.tokens.iter().map(|(_, token)| token);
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
        timing: state.head.clock.timing(),
    })
}

pub(crate) fn is_active(process: &Process, token: &Token) -> bool {
    let Some(node) = token.node.filter(|_| token.visit.is_some() && !token.is_terminating()) else {
        return false;
    };
    if token.role == Role::Loop && !token.wait.as_ref().is_some_and(Wait::is_outward) {
        return false;
    }
    match &process[node].kind {
        NodeKind::Activity(activity) => !matches!(activity.kind, ActivityKind::Subprocess(_)),
        NodeKind::Catch(_) | NodeKind::Gateway(Gateway::EventBased) => true,
        NodeKind::Throw(thrown) | NodeKind::End(thrown) => matches!(thrown, Throw::Message(_)),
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

/// What each job's handler is given, or `None` for a job that no longer exists. Beside a job stand
/// the names of variables in its scope that are neither loaded nor given.
pub fn job_inputs(
    process: &Process,
    saved: &Saved,
    jobs: &[(JobId, &[String])],
) -> Result<Vec<Option<JobInput>>, LoadError> {
    let mut state = State::load(saved)?;
    state.load_pages(jobs.iter().map(|(job, _)| page_of(job.0)))?;
    let mut owners = Vec::with_capacity(jobs.len());
    for &(job, omitted) in jobs {
        let wanted = move |name: &str| omitted.iter().all(|other| other != name);
        let owner = state.waiter(job.0)?.filter(|(_, wait)| matches!(wait, Wait::Job(_)));
        owners.push(owner.map(|(id, _)| (id, wanted)));
    }
    let extras = |id: TokenId| state.tokens[id].job.as_ref()?.extras.as_ref();
    state.parts.require(owners.iter().flatten().flat_map(|&(id, wanted)| {
        let variables = state.tokens.chain(id).flat_map(move |(_, token)| token.locals.parts(wanted));
        variables.chain(extras(id).and_then(|extras| extras.part()))
    }))?;
    let input = |(id, wanted): (TokenId, _)| {
        let extras = extras(id).map(|extras| extras.read(&state.parts)).transpose()?.unwrap_or_default();
        let mut variables = state.variables(id, usize::MAX, wanted)?;
        let inputs = own_inputs(process, &state.tokens[id], &extras.fields);
        variables.extend(extras.fields);
        Ok(JobInput {
            tenant: state.head.tenant.clone(),
            element_id: element_id(process, &state.tokens[id]),
            business_key: state.head.business_key.clone(),
            variables,
            inputs,
            checkpoint: state.tokens[id]
                .job
                .as_ref()
                .and_then(|job| Some(job.checkpoint.as_ref()?.state.clone())),
            event: event_name(state.tokens[id].stage),
            task: state.task(id)?.map(|task| task.shown(element_id(process, &state.tokens[id]))),
            arguments: extras.arguments,
            script: extras
                .script
                .map(|source| script(process, &state, id, source, extras.user.as_deref()))
                .transpose()?,
        })
    };
    owners.iter().map(|owner| owner.map(input).transpose()).collect()
}

fn own_inputs(process: &Process, token: &Token, fields: &Variables) -> BTreeMap<String, Option<Expression>> {
    let node = token.node.map(|node| &process[node]);
    let listeners = node.map_or(&process.listeners, |node| &node.listeners);
    let (mapped, action) = match (token.stage, node) {
        (Stage::Execute, Some(node)) => (&node.inputs[..], node.service().map(|service| &service.action)),
        (Stage::StartListeners, _) => (&[][..], listeners.start.get(token.cursor)),
        (Stage::EndListeners | Stage::Farewell, _) => (&[][..], listeners.end.get(token.cursor)),
        _ => (&[][..], None),
    };
    let injected = if let Some(Action::Job(job)) = action { &job.fields[..] } else { &[] };
    let written = mapped.iter().chain(injected).map(|Parameter { name, value }| match value {
        Formula::Expression(expression) => (name.clone(), Some(expression.clone())),
        _ => (name.clone(), None),
    });
    fields.keys().map(|name| (name.clone(), None)).chain(written).collect()
}

fn script(
    process: &Process,
    state: &State,
    token: TokenId,
    source: Arc<str>,
    user: Option<&str>,
) -> Result<Script, LoadError> {
    let task = state.task(token)?;
    let facts = Facts { process, state, token, task: task.as_ref(), user };
    Ok(Script {
        source,
        properties: Property::ALL
            .into_iter()
            .filter_map(|name| Some((name, facts.property(name)?)))
            .collect(),
        locals: state.tokens[local_scope(process, &state.tokens, token)].locals.names().cloned().collect(),
    })
}
