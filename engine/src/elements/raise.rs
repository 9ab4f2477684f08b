//! Errors and escalations: they rise through the scopes, and then through the callers.

use bpmn_defs::model::{CodeFilter, Trigger};
use bpmn_defs::{ElementIndex, Variables};

use super::{activity_of, armed_event, process, subprocess};
use crate::run::{Run, json};
use crate::state::{Flag, Role, Stage, TokenId};
use crate::types::{CallEvent, Catcher, LoadError, Raised, RaisedKind};

/// An event that could catch what a token raises.
struct Candidate<'a> {
    host: TokenId,
    event: ElementIndex,
    filter: &'a CodeFilter,
    catcher: Catcher,
}

/// What catches an error or an escalation.
enum Caught<'a> {
    Here(Candidate<'a>),
    ByCaller { interrupting: bool },
}

/// Nothing catches what the last listeners of a terminated token throw.
fn catch<'a>(run: &Run<'a>, id: TokenId, raised: &Raised) -> Option<Caught<'a>> {
    if run.state.tokens.chain(id).any(|(_, token)| token.is_terminating()) {
        return None;
    }
    let catches = |it: &Catcher| {
        it.kind == raised.kind && it.code.as_deref().is_none_or(|code| Some(code) == raised.code.as_deref())
    };
    let here = candidates(run, id).into_iter().find(|it| catches(&it.catcher)).map(Caught::Here);
    here.or_else(|| {
        Some(Caught::ByCaller { interrupting: callers(run).iter().find(|it| catches(it))?.interrupting })
    })
}

pub(crate) fn is_caught(run: &Run, id: TokenId, raised: &Raised) -> bool {
    catch(run, id, raised).is_some()
}

/// Returns whether something catches it. If not, nothing has changed.
pub(crate) fn raise(
    run: &mut Run,
    id: TokenId,
    raised: &Raised,
    variables: &Variables,
) -> Result<bool, LoadError> {
    match catch(run, id, raised) {
        None => return Ok(false),
        Some(Caught::Here(Candidate { host, event, filter, .. })) => {
            let receiver = armed_event::fire(run, host, event)?;
            let mut variables = variables.clone();
            let details =
                [(&filter.code_variable, &raised.code), (&filter.message_variable, &raised.message)];
            for (name, value) in details {
                variables.extend(name.clone().map(|name| (name, json(value.as_deref()))));
            }
            run.set_admitted(receiver, &variables);
        }
        Some(Caught::ByCaller { interrupting: ended }) => {
            run.set_admitted(TokenId::ROOT, variables);
            let (at, raised) = (run.state.tokens[id].element, raised.clone());
            let event = |variables, execution| CallEvent::Raised { raised, variables, execution, ended };
            process::tell_caller(run, at, event)?;
            if ended {
                run.terminate(vec![TokenId::ROOT])?;
            }
        }
    }
    Ok(true)
}

pub(crate) fn uncaught(raised: &Raised) -> String {
    let code = raised.code.as_deref().unwrap_or_default();
    let message = raised.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
    format!("no boundary event or event subprocess catches the error `{code}`{message}")
}

/// What would be caught if it came from an instance that this token calls.
pub(super) fn catchers(run: &Run, id: TokenId) -> Vec<Catcher> {
    let own = candidates(run, id).into_iter().map(|candidate| candidate.catcher);
    let mut catchers: Vec<Catcher> = Vec::new();
    for catcher in own.chain(callers(run).iter().cloned()) {
        if !catchers.contains(&catcher) {
            catchers.push(catcher);
        }
    }
    catchers
}

fn callers<'r>(run: &'r Run) -> &'r [Catcher] {
    run.state.head.caller.as_ref().map_or(&[], |caller| &caller.catchers)
}

/// Innermost first. In one place, event subprocesses come before boundary events, and events with
/// a code before those without.
fn candidates<'a>(run: &Run<'a>, id: TokenId) -> Vec<Candidate<'a>> {
    let process = run.process;
    let mut found = Vec::new();
    let mut add = |host, events: &mut dyn Iterator<Item = ElementIndex>| {
        let first = found.len();
        found.extend(events.filter_map(|event| {
            let (kind, filter) = match process[event].trigger()? {
                Trigger::Error(filter) => (RaisedKind::Error, filter),
                Trigger::Escalation(filter) => (RaisedKind::Escalation, filter),
                _ => return None,
            };
            let interrupting = !armed_event::is_repeatable(&process[event]);
            Some(Candidate {
                host,
                event,
                filter,
                catcher: Catcher { kind, code: filter.code.clone(), interrupting },
            })
        }));
        found[first..].sort_by_key(|candidate| candidate.filter.code.is_none());
    };
    let mut came_from = None;
    for (host, token) in run.state.tokens.chain(id) {
        if token.stage == Stage::Inside && token.role != Role::Undoing && !token.flags.has(Flag::Interrupted)
        {
            add(
                host,
                &mut subprocess::event_starts(run, host).filter(|&start| process[start].parent != came_from),
            );
        }
        if let Some(activity) = activity_of(run, host)
            && token.visit.is_some()
            && token.role != Role::Iteration
        {
            add(host, &mut activity.boundary_events.iter().copied());
        }
        came_from = token.element;
    }
    found
}
