//! What a job's handler is given.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bpmn_defs::expr::{Expression, Property};
use bpmn_defs::model::{Action, Formula, Parameter};
use bpmn_defs::{Process, Variables};

use crate::run::{Properties, element_id, event_name, local_scope, retry_cycle};
use crate::state::{Locals, Stage, State, Token, TokenId, Wait, page_of};
use crate::types::{JobId, JobInput, LoadError, Saved, Script};

/// Which of the variables in a job's scope its handler is given. The others are not loaded, so that
/// a loop's iterations needn't each pay for its whole collection.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub reads: Reads,
    /// Left out whatever it reads.
    pub omitted: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Reads {
    #[default]
    All,
    /// The element's own inputs, and the variable of this name.
    InputsAnd(&'static str),
    /// All but the large ones whose names are not in the job's script: see [`Script::withheld`].
    Mentioned,
    /// All but the large ones.
    Small,
}

/// `None` for a job that no longer exists.
pub fn job_inputs(
    process: &Process,
    saved: &Saved,
    jobs: &[(JobId, &Needs)],
) -> Result<Vec<Option<JobInput>>, LoadError> {
    let mut state = State::load(saved)?;
    state.load_pages(jobs.iter().map(|(job, _)| page_of(job.0)))?;
    let mut owners = Vec::with_capacity(jobs.len());
    for &(job, needs) in jobs {
        let owner = state.waiter(job.0)?.filter(|(_, wait)| matches!(wait, Wait::Job(_)));
        owners.push(owner.map(|(id, _)| (id, needs)));
    }
    let extras = |id: TokenId| state.tokens[id].job.as_ref()?.extras.as_ref()?.part();
    state.parts.require(owners.iter().flatten().filter_map(|&(id, _)| extras(id)))?;

    let mut drafts = Vec::with_capacity(jobs.len());
    for owner in owners {
        let draft = |(id, needs)| {
            let scopes = state.scopes_of_job(id, usize::MAX)?;
            Ok((without_variables(process, &state, id, &scopes, needs)?, needs, scopes))
        };
        drafts.push(owner.map(draft).transpose()?);
    }
    state.parts.require(drafts.iter().flatten().flat_map(|(input, needs, scopes)| {
        scopes.iter().flat_map(|locals| locals.parts(|name| needs.wants(input, name)))
    }))?;
    let finish = |(mut input, needs, scopes): (JobInput, &Needs, Vec<Cow<Locals>>)| {
        let mut variables = state.gather(&scopes, |name| needs.wants(&input, name))?;
        variables.append(&mut input.variables);
        Ok(JobInput { variables, ..input })
    };
    drafts.into_iter().map(|draft| draft.map(finish).transpose()).collect()
}

impl Needs {
    fn omits(&self, name: &str) -> bool {
        self.omitted.iter().any(|omitted| omitted == name)
    }

    fn wants(&self, input: &JobInput, name: &str) -> bool {
        let reads = match self.reads {
            Reads::All => true,
            Reads::InputsAnd(other) => name == other || input.inputs.contains_key(name),
            Reads::Mentioned => !input.script.as_ref().is_some_and(|script| script.withheld.contains(name)),
            Reads::Small => !input.large.contains_key(name),
        };
        reads && !self.omits(name)
    }
}

/// A job's input with only its injected fields as variables.
fn without_variables(
    process: &Process,
    state: &State,
    id: TokenId,
    scopes: &[Cow<Locals>],
    needs: &Needs,
) -> Result<JobInput, LoadError> {
    let (token, job) = (&state.tokens[id], state.tokens[id].job.as_ref());
    let extras = job.and_then(|job| job.extras.as_ref()).map(|extras| extras.read(&state.parts));
    let extras = extras.transpose()?.unwrap_or_default();
    let script =
        extras.script.map(|source| script(process, state, id, scopes, source, extras.user.as_deref(), needs));
    let innermost_part = |name: &String| {
        let part = scopes.iter().find(|locals| locals.contains(name))?.part(name)?;
        (!needs.omits(name) && !extras.fields.contains_key(name)).then(|| (name.clone(), part))
    };
    Ok(JobInput {
        tenant: state.head.tenant.clone(),
        process_key: process.key.clone(),
        process_version: 0,
        attempts_left: job.and_then(|job| job.attempts_left(&retry_cycle(process, token))),
        large: scopes.iter().flat_map(|locals| locals.large_names()).filter_map(innermost_part).collect(),
        element_id: element_id(process, token),
        business_key: state.head.business_key.clone(),
        inputs: own_inputs(process, token, &extras.fields),
        variables: extras.fields,
        checkpoint: job.and_then(|job| Some(job.checkpoint.as_ref()?.state.clone())),
        event: event_name(token.stage),
        task: state.task(id)?.map(|task| task.shown(element_id(process, token))),
        arguments: extras.arguments,
        script: script.transpose()?,
        trace: state.head.trace.clone(),
    })
}

fn own_inputs(process: &Process, token: &Token, fields: &Variables) -> BTreeMap<String, Option<Expression>> {
    let element = token.element.map(|element| &process[element]);
    let listeners = element.map_or(&process.listeners, |element| &element.listeners);
    let (mapped, action) = match (token.stage, element) {
        (Stage::Execute, Some(element)) => {
            (&element.inputs[..], element.service().map(|service| &service.action))
        }
        (Stage::StartListeners, _) => (&[][..], listeners.start.get(token.cursor)),
        (Stage::EndListeners | Stage::Terminate, _) => (&[][..], listeners.end.get(token.cursor)),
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
    scopes: &[Cow<Locals>],
    source: Arc<str>,
    user: Option<&str>,
    needs: &Needs,
) -> Result<Script, LoadError> {
    let task = state.task(token)?;
    let properties = Properties { process, state, token, task: task.as_ref(), user };
    let large = scopes.iter().flat_map(|locals| locals.large_names());
    let own = local_scope(process, &state.tokens, token);
    let own = state.tokens.chain(token).zip(scopes).find(|((scope, _), _)| *scope == own);
    let withheld: BTreeSet<String> = match needs.reads {
        Reads::Mentioned => {
            large.filter(|name| !source.contains(*name) && !needs.omits(name)).cloned().collect()
        }
        Reads::All | Reads::InputsAnd(_) | Reads::Small => BTreeSet::new(),
    };
    Ok(Script {
        source,
        withheld,
        properties: Property::all().filter_map(|name| Some((name, properties.property(name)?))).collect(),
        locals: own
            .into_iter()
            .flat_map(|(_, locals)| locals.names())
            .filter(|name| !needs.omits(name))
            .cloned()
            .collect(),
    })
}
