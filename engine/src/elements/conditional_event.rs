//! Conditional events. One that can occur again does so each time its condition turns true, or, if
//! it names a variable, at each change of that variable while the condition holds.

use bpmn_defs::model::{Condition, Formula, Trigger};
use bpmn_defs::{Process, Variables};

use super::{armed_event, catch_event};
use crate::run::{Progress, Run, Stop, VariableChange, VariableEvent};
use crate::state::{Flag, Stage, Token, TokenId, Wait, Watched};
use crate::types::LoadError;

fn condition_of<'a>(process: &'a Process, token: &Token) -> Option<&'a Condition> {
    match process[token.element.filter(|_| token.stage == Stage::Watch)?].trigger()? {
        Trigger::Condition(condition) => Some(condition),
        _ => None,
    }
}

pub(crate) fn watch(run: &mut Run, id: TokenId) -> Progress {
    let Some(condition) = condition_of(run.process, &run.state.tokens[id]) else {
        unreachable!("only a conditional event watches");
    };
    let is_granted = run.granted == Some(id);
    // A script's answer comes too late to interrupt the present event, so it runs as a new event.
    let is_new_script =
        matches!(condition.test, Formula::JavaScript(_)) && run.state.tokens[id].memo.is_none();
    if is_new_script && !is_granted && run.begin_event(id) {
        return Ok(());
    }
    run.state.mark_listener(id);
    note_reads(&mut run.state.head.watched, condition);
    // Use the present variables, since the event is not told again of changes that a snapshot would hide.
    let snapshot = (!is_granted).then(|| run.see_present());
    let holds = run.evaluate(id, |it| match it.holds(&condition.test) {
        // A missing variable is no error here: these events often wait for one to appear.
        Err(Stop::Incident(_)) if it.missed => Ok(false),
        other => other,
    });
    run.state.head.watched.all |=
        matches!(holds, Err(Stop::Job(_) | Stop::Locked)) && condition.variable.is_none();
    let holds = holds?;
    let flags = &mut run.state.tokens[id].flags;
    let held = flags.set(Flag::Held, holds);
    if !flags.set(Flag::Stale, false) {
        run.wait(id, Wait::Condition);
    }
    let fires = holds && (!held || condition.variable.is_some());
    let is_beside = run.element(id).is_some_and(armed_event::is_repeatable);
    let receiver = fires.then(|| catch_event::occur(run, id, &Variables::new())).transpose()?;
    // The event that made the change goes on as it was, unless it may have been interrupted.
    if let Some(snapshot) = snapshot.filter(|_| !fires || is_beside) {
        run.state.snapshot = snapshot;
        if let Some(receiver) = receiver.filter(|_| run.is_within_code()) {
            run.begin_event(receiver);
        }
    }
    Ok(())
}

fn note_reads(watched: &mut Watched, condition: &Condition) {
    match (&condition.variable, &condition.test) {
        (Some(name), _) => watched.names.extend([name.clone()]),
        (None, Formula::Expression(expression)) => match expression.variables_read() {
            Some(names) => watched.names.extend(names.into_iter().map(str::to_owned)),
            None => watched.all = true,
        },
        (None, _) => {}
    }
}

/// Has the events that can see the latest changes evaluate their conditions, outermost first.
pub(crate) fn notify(run: &mut Run) -> Result<(), LoadError> {
    let (process, snapshot) = (run.process, run.state.snapshot);
    while let Some(change) = run.changes.pop() {
        if run.state.tokens.get(change.scope).is_none() {
            continue;
        }
        let hears = |token: &Token| condition_of(process, token).is_some_and(|it| concerns(it, &change));
        for id in run.state.listeners_in(change.scope, hears)?.into_iter().rev() {
            run.spend(1);
            let token = &mut run.state.tokens[id];
            if matches!(token.wait, Some(Wait::Condition)) {
                run.wake(id);
            } else if token.job.is_some() || matches!(token.wait, Some(Wait::Code { .. })) {
                token.flags.set(Flag::Stale, true);
            }
        }
    }
    // Those that were woken will look at the present by themselves.
    run.state.snapshot = snapshot;
    Ok(())
}

fn concerns(condition: &Condition, change: &VariableChange) -> bool {
    condition.variable.as_ref().is_none_or(|name| *name == change.name)
        && match change.event {
            VariableEvent::Create => condition.on_create,
            VariableEvent::Update => condition.on_update,
            VariableEvent::Delete => condition.on_delete,
        }
}
