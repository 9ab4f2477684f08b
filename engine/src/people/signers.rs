//! Adds and removes the iterations of a running multi-instance activity. A signer is an item of its
//! collection or, in a loop without an element variable, the assignee of an iteration.

use std::mem::take;

use bpmn_defs::Json;
use bpmn_defs::model::Element;
use serde_json::Value;

use super::open::choices;
use crate::elements::multi_instance::{model_of, progress, publish_counts, signer_of};
use crate::limits::{INLINE_BYTES, MAX_ITERATIONS};
use crate::run::{Run, element_id, json};
use crate::state::{Repeat, Role, Stage, TokenId, Wait};
use crate::text::check_name;
use crate::types::{Actor, CommandError, LoadError, MoveKind, Pick, Rejection};

pub(crate) fn add(run: &mut Run, at: &Pick, signer: &Json) -> Result<(), CommandError> {
    let body = running_loop(run, at)?;
    let invalid = |reason: String| Err(Rejection::Invalid(reason).into());
    if signer.as_str().len() > INLINE_BYTES {
        return invalid(format!("a signer takes at most {INLINE_BYTES} bytes as JSON"));
    }
    if progress(run, body).total >= MAX_ITERATIONS {
        return invalid(format!("a loop has at most {MAX_ITERATIONS} iterations"));
    }
    match signer.parse::<String>() {
        Ok(name) => check_name("the signer's name", &name).map_err(Rejection::Invalid)?,
        Err(_) if run.element(body).and_then(Element::item_variable).is_some() && *signer != Json::null() => {
        }
        Err(_) => return invalid("expected the name of a person as the signer".to_owned()),
    }
    let mut pending = take_pending(run, body)?;
    pending.push(signer.clone());
    progress(run, body).total += 1;
    queue(run, body, pending);
    Ok(())
}

pub(crate) fn remove(run: &mut Run, at: &Pick, signer: &Json, by: &Actor) -> Result<(), CommandError> {
    let body = running_loop(run, at)?;
    let wanted = signer.parse::<Value>().ok();
    let is_meant = |other: &Json| other.parse::<Value>().ok() == wanted;
    let &mut Repeat { total, removed, .. } = progress(run, body);
    let check_others = || match total - removed {
        1 => Err(Rejection::Illegal("the only signer can't be removed; add another first".to_owned())),
        _ => Ok(()),
    };
    let is_open = |stage| {
        use Stage::*;
        !matches!(
            stage,
            TaskComplete | Disarm | EndListeners | Outputs | Leave | CheckCompletion | TaskDelete | Terminate
        )
    };
    let open = run.state.tokens.children_where(body, |it| it.role == Role::Iteration && is_open(it.stage));
    run.state.parts.require(open.iter().filter_map(|&id| run.state.tokens[id].task.as_ref()?.part()))?;
    for id in open {
        let assignee = run.state.task(id)?.and_then(|task| task.assignee);
        if is_meant(&signer_of(run, id)?) || assignee.is_some_and(|name| is_meant(&json(name))) {
            check_others()?;
            progress(run, body).removed += 1;
            publish_counts(run, body);
            run.cancel_by(vec![id], MoveKind::RemoveSigner, by)?;
            return Ok(());
        }
    }
    let queued = run.state.tokens[body].repeat.as_ref().map(|repeat| repeat.items.to_vec(&run.state.parts));
    let Some(place) = queued.transpose()?.unwrap_or_default().iter().rev().position(is_meant) else {
        return Err(Rejection::NotOpen("no such signer has yet to sign".to_owned()).into());
    };
    check_others()?;
    let mut pending = take_pending(run, body)?;
    pending.remove(place);
    progress(run, body).total -= 1;
    queue(run, body, pending);
    Ok(())
}

/// Queues a signer to sign again, followed by the signers whose iterations were cancelled to make way.
pub(crate) fn repeat(run: &mut Run, body: TokenId, signers: Vec<Json>) {
    let repeat = progress(run, body);
    let count = signers.len() as u32;
    (repeat.total, repeat.removed) = (repeat.total + count, repeat.removed + count);
    repeat.completed -= 1;
    queue(run, body, signers);
}

fn running_loop(run: &mut Run, at: &Pick) -> Result<TokenId, CommandError> {
    run.state.load_all()?;
    let tokens = &run.state.tokens;
    let mut loops: Vec<TokenId> = match at.task {
        Some(task) => {
            let at_task =
                tokens.iter().filter(|(_, it)| matches!(it.wait, Some(Wait::Task(id)) if id == task));
            at_task.flat_map(|(id, _)| tokens.chain(id)).map(|(id, _)| id).collect()
        }
        None => tokens.iter().map(|(id, _)| id).collect(),
    };
    loops.retain(|&id| {
        is_running(run, id)
            && at.element_id.as_ref().is_none_or(|name| *element_id(run.process, &tokens[id]) == **name)
    });
    match loops[..] {
        [] => Err(Rejection::NotOpen("no such multi-instance activity is running".to_owned()).into()),
        [innermost, ..] if loops.len() == 1 || at.task.is_some() => Ok(innermost),
        _ => Err(Rejection::Ambiguous(choices(run, &loops)?).into()),
    }
}

pub(crate) fn is_running(run: &Run, id: TokenId) -> bool {
    let token = &run.state.tokens[id];
    token.stage == Stage::Iterate
        && token.repeat.as_ref().is_some_and(|it| !it.satisfied)
        && model_of(run, id).is_some()
}

pub(crate) fn is_sequential(run: &Run, id: TokenId) -> bool {
    model_of(run, id).is_some_and(|model| model.sequential)
}

/// The signers whose iterations have not begun, the next first.
fn take_pending(run: &mut Run, body: TokenId) -> Result<Vec<Json>, LoadError> {
    let repeat = progress(run, body);
    let count = repeat.total - repeat.started;
    let mut pending = take(&mut repeat.items).into_vec(&mut run.state.parts)?;
    pending.reverse();
    pending.resize(count as usize, Json::null());
    Ok(pending)
}

/// Puts signers before those who are pending.
fn queue(run: &mut Run, body: TokenId, signers: Vec<Json>) {
    let repeat = run.state.tokens[body].repeat.get_or_insert_default();
    for signer in signers.into_iter().rev() {
        let weight = signer.as_str().len() + 1;
        repeat.items.push(signer, weight, &mut run.state.parts);
    }
    publish_counts(run, body);
    if matches!(run.state.tokens[body].wait, Some(Wait::Children)) {
        run.wake(body);
    }
}
