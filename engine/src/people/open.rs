//! Finds the open task that a command means, and checks that its sender may act on it.

use bpmn_defs::Variables;

use super::submission::{Submission, note_entered};
use crate::elements::{catch_event, receive_task, user_task};
use crate::run::{Run, element_id};
use crate::state::{InlineOrPart, TaskState, Token, TokenId, Wait};
use crate::types::{
    Actor, Choice, CommandError, Delegation, InstanceId, LoadError, Pick, Rejection, TaskId, Verdict,
};

const LISTED_CHOICES: usize = 100;

/// A candidate may act only while nobody else has the task.
pub(super) fn permit(task: &TaskState, by: &Actor) -> Verdict {
    let (Some(groups), Some(user)) = (&by.limited_to, &by.user) else {
        return by.limited_to.as_ref().map_or(Ok(()), |_| Err(Rejection::NotYours));
    };
    let is_candidate = task.candidate_users.contains(user)
        || task.candidate_groups.iter().any(|group| groups.contains(group));
    match &task.assignee {
        Some(assignee) if assignee == user => Ok(()),
        Some(assignee) if is_candidate || task.owner == by.user => Err(Rejection::Claimed(assignee.clone())),
        None if is_candidate => Ok(()),
        _ => Err(Rejection::NotYours),
    }
}

pub(super) fn open_task(run: &mut Run, task: TaskId) -> Result<(TokenId, TaskState), CommandError> {
    let id = run.waiter("task", task.0, |wait| matches!(wait, Wait::Task(_)))?;
    Ok((id, run.state.task(id)?.unwrap_or_default()))
}

/// The open user tasks that fit, and that the sender may act on.
pub(crate) fn open_tasks(run: &mut Run, pick: &Pick, by: &Actor) -> Result<Vec<TokenId>, CommandError> {
    let mut found = waiting(run, pick, |token| match token.wait {
        Some(Wait::Task(id)) => pick.task.is_none_or(|task| task == id),
        _ => false,
    })?;
    if by.limited_to.is_none() {
        return Ok(found);
    }
    run.state.parts.require(found.iter().filter_map(|&id| run.state.tokens[id].task.as_ref()?.part()))?;
    let mut rejection =
        if found.is_empty() && pick.task.is_some() { pick.not_open() } else { Rejection::NotYours };
    for id in std::mem::take(&mut found) {
        match permit(&run.state.task(id)?.unwrap_or_default(), by) {
            Ok(()) => found.push(id),
            Err(Rejection::NotYours) => {}
            Err(claimed) => rejection = claimed,
        }
    }
    if found.is_empty() { Err(rejection.into()) } else { Ok(found) }
}

fn waiting(run: &mut Run, pick: &Pick, fits: impl Fn(&Token) -> bool) -> Result<Vec<TokenId>, LoadError> {
    if pick.task.is_none() {
        run.state.load_all()?;
    }
    let is_named =
        |token: &Token| pick.element_id.as_ref().is_none_or(|name| *element_id(run.process, token) == **name);
    let found = run.state.tokens.iter().filter(|(_, token)| fits(token) && is_named(token));
    Ok(found.map(|(id, _)| id).collect())
}

pub(crate) fn choices(run: &Run, ids: &[TokenId]) -> Result<Vec<Choice>, LoadError> {
    let ids = &ids[..ids.len().min(LISTED_CHOICES)];
    run.state.parts.require(ids.iter().filter_map(|&id| run.state.tokens[id].task.as_ref()?.part()))?;
    let choice = |&id: &TokenId| {
        let (element_id, task) = (element_id(run.process, &run.state.tokens[id]), run.state.task(id)?);
        Ok(Choice {
            instance: InstanceId(run.state.head.id),
            element_id,
            task: task.as_ref().map(|task| TaskId(task.id)),
            assignee: task.and_then(|task| task.assignee),
        })
    };
    ids.iter().map(choice).collect()
}

/// Completes the one user task or receive task that is meant.
pub(crate) fn next(run: &mut Run, at: &Pick, variables: &Variables, by: &Actor) -> Result<(), CommandError> {
    let mut found = match open_tasks(run, at, by) {
        Err(CommandError::Rejected(Rejection::NotYours)) if at.task.is_none() && has_lost_race(run, by)? => {
            return Err(Rejection::NotOpen("somebody else has completed your task".into()).into());
        }
        found => found?,
    };
    if at.task.is_none() && by.limited_to.is_none() {
        let process = run.process;
        found.extend(waiting(run, at, |token| receive_task::is_waiting(process, token))?);
    }
    let Some(&first) = found.first() else { return Err(at.not_open().into()) };
    match run.state.tokens[first].wait {
        Some(Wait::Task(task)) if found.len() == 1 => complete(run, task, variables, by),
        // Nothing tells the tokens at one receive task apart, so the oldest goes on.
        Some(Wait::Proceed | Wait::Subscription { .. }) if found.len() == 1 || at.element_id.is_some() => {
            run.admit(variables)?;
            catch_event::occur(run, first, variables)?;
            Ok(())
        }
        _ => {
            let own = own_task(run, &found, by)?.ok_or(Rejection::Ambiguous(choices(run, &found)?))?;
            complete(run, own, variables, by)
        }
    }
}

/// Whether the task that was completed last was offered to the sender, and somebody else did it.
fn has_lost_race(run: &Run, by: &Actor) -> Result<bool, LoadError> {
    let last = run.state.head.contested.as_ref().map(|task| task.read(&run.state.parts)).transpose()?;
    Ok(last.is_some_and(|task| matches!(permit(&task, by), Err(Rejection::Claimed(_)))))
}

fn note_contest(run: &mut Run, candidate_users: Vec<String>, candidate_groups: Vec<String>) {
    let (head, parts) = (&mut run.state.head, &mut run.state.parts);
    head.contested.take().into_iter().for_each(|before| before.release(parts));
    if !candidate_users.is_empty() || !candidate_groups.is_empty() {
        let assignee = Some(run.user.clone().unwrap_or_default());
        let task = TaskState { assignee, candidate_users, candidate_groups, ..TaskState::default() };
        head.contested = Some(InlineOrPart::new(task, parts));
    }
}

/// Among the iterations of one task, the one that is assigned to the sender.
fn own_task(run: &Run, ids: &[TokenId], by: &Actor) -> Result<Option<TaskId>, LoadError> {
    let tokens = &run.state.tokens;
    if by.user.is_none() || ids.iter().any(|&id| tokens[id].element != tokens[ids[0]].element) {
        return Ok(None);
    }
    run.state.parts.require(ids.iter().filter_map(|&id| tokens[id].task.as_ref()?.part()))?;
    let mut own = Vec::new();
    for &id in ids {
        own.extend(run.state.task(id)?.filter(|task| task.assignee == by.user).map(|task| TaskId(task.id)));
    }
    Ok(own.first().copied().filter(|_| own.len() == 1))
}

pub(crate) fn complete(
    run: &mut Run,
    task: TaskId,
    variables: &Variables,
    by: &Actor,
) -> Result<(), CommandError> {
    let (id, task) = open_task(run, task)?;
    permit(&task, by)?;
    if task.delegation == Some(Delegation::Pending) {
        return Err(Rejection::Delegation(
            "the task is delegated; resolve it, so that its owner can complete it",
        )
        .into());
    }
    let submission = Submission::new(run, id, &task, by);
    let entered = submission.draft(variables)?;
    let variables = submission.complete(entered.clone())?;
    note_contest(run, task.candidate_users, task.candidate_groups);
    user_task::complete(run, id, &variables, task.assignee)?;
    // Defaults are the model's values, so they stay protected.
    note_entered(run, id, &entered, by);
    Ok(())
}
