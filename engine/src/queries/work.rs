//! Reads an instance's jobs, timers and incidents, and the variables that they see.

use bpmn_defs::{Process, Variables};

use crate::run::{element_id, local_scope, retry_cycle, shown_incident};
use crate::state::{State, TokenId, Wait, page_of};
use crate::types::{LoadError, Saved, Work};

/// Which of the variables that an element sees are wanted.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub names: Option<Vec<String>>,
    pub own_only: bool,
}

impl Selection {
    pub fn nothing() -> Self {
        Self { names: Some(Vec::new()), own_only: true }
    }

    fn wants(&self, name: &str) -> bool {
        self.names.as_ref().is_none_or(|names| names.iter().any(|wanted| wanted == name))
    }

    fn depth(&self) -> usize {
        if self.own_only { 1 } else { usize::MAX }
    }
}

impl State<'_> {
    pub(crate) fn work(&self, process: &Process, id: TokenId) -> Option<Work> {
        let (head, token) = (&self.head, &self.tokens[id]);
        let (job, begun_at) = (token.job.as_deref(), token.visit.as_ref().map(|visit| visit.at));
        let is_begun = matches!(token.wait, Some(Wait::Job(_) | Wait::Answer { .. } | Wait::Incident { .. }));
        Some(Work {
            id: token.work_id()?,
            element_id: element_id(process, token),
            element: token.element,
            execution: self.execution_id(id),
            visit: token.visit.as_ref().map(|visit| visit.id),
            business_key: head.business_key.clone(),
            is_suspended: head.suspended,
            job_type: job.map(|job| job.job_type.clone()),
            priority: head.priority.saturating_add(job.map_or(0, |job| job.priority)),
            created_at: begun_at.or(job.map(|job| job.ready)).map(Into::into),
            due_at: match token.wait {
                Some(Wait::Timer { due, .. } | Wait::Backoff { due, .. }) => Some(due.into()),
                Some(Wait::Job(_)) => job.and_then(|job| job.locked_until).map(Into::into),
                _ => None,
            },
            pending_until: if let Some(Wait::Answer { due, .. }) = token.wait {
                Some(due.into())
            } else {
                None
            },
            attempt: job.map_or(0, |job| job.attempt + u32::from(!is_begun)),
            attempts_left: match (&token.wait, job) {
                (Some(Wait::Incident { .. }), _) => Some(0),
                (_, Some(job)) => job.attempts_left(&retry_cycle(process, token)),
                (_, None) => Some(retry_cycle(process, token).attempts()),
            },
            has_counted_attempts: job.is_some_and(|job| job.failures > 0 || job.granted_attempts().is_some()),
            failure: job.and_then(|job| job.failure.as_deref().cloned()),
            incident: shown_incident(process, token),
        })
    }
}

/// All of the instance's jobs, timers and incidents.
pub fn open_work(process: &Process, saved: &Saved) -> Result<Vec<Work>, LoadError> {
    let mut state = State::load(saved)?;
    state.load_all()?;
    Ok(state.tokens.iter().filter_map(|(id, _)| state.work(process, id)).collect())
}

/// The work of each id that is open, with the variables that it sees.
pub fn work_with_variables(
    process: &Process,
    saved: &Saved,
    wanted: &[(i64, &Selection)],
) -> Result<Vec<Option<(Work, Variables)>>, LoadError> {
    let mut state = State::load(saved)?;
    state.load_pages(wanted.iter().map(|(id, _)| page_of(*id)))?;
    let mut found = Vec::with_capacity(wanted.len());
    for &(id, selection) in wanted {
        found.push(state.token_of_work(id)?.map(|token| (token, selection)));
    }
    let extras = |id: TokenId| state.tokens[id].job.as_ref()?.extras.as_ref();
    state.parts.require(found.iter().flatten().flat_map(|&(id, selection)| {
        let scopes = state.tokens.chain(id).take(selection.depth());
        let variables =
            scopes.flat_map(move |(_, token)| token.locals.parts(move |name| selection.wants(name)));
        variables.chain(extras(id).and_then(|extras| extras.part()))
    }))?;
    let read = |found: Option<(TokenId, &Selection)>| {
        let Some((id, selection)) = found else { return Ok(None) };
        let mut variables =
            state.gather(&state.scopes_of_job(id, selection.depth())?, |name| selection.wants(name))?;
        let fields =
            extras(id).map(|extras| extras.read(&state.parts)).transpose()?.unwrap_or_default().fields;
        variables.extend(fields.into_iter().filter(|(name, _)| selection.wants(name)));
        Ok(state.work(process, id).map(|work| (work, variables)))
    };
    found.into_iter().map(read).collect()
}

/// The variables that each open task or subscription sees. For no id, those of the process.
pub fn variables_at(
    process: &Process,
    saved: &Saved,
    wanted: &[(Option<i64>, &Selection)],
) -> Result<Vec<Option<Variables>>, LoadError> {
    let mut state = State::load(saved)?;
    state.load_pages(wanted.iter().filter_map(|(id, _)| id.map(page_of)))?;
    let read = |&(id, selection): &(Option<i64>, &Selection)| {
        let token = id.map_or(Ok(Some(TokenId::ROOT)), |id| state.waiter(id).map(|found| Some(found?.0)))?;
        let Some(scope) = token.map(|token| local_scope(process, &state.tokens, token)) else {
            return Ok(None);
        };
        state.variables(scope, selection.depth(), |name| selection.wants(name)).map(Some)
    };
    wanted.iter().map(read).collect()
}
