//! Hands an open task from one person to another. As in Camunda 7, each change runs the task's
//! `update` listeners, and then its `assignment` listeners if it has a new assignee or none.

use bpmn_defs::Variables;

use super::open::{open_task, permit};
use super::submission::{Submission, not_writable, note_entered};
use crate::elements::user_task;
use crate::run::Run;
use crate::state::{Flag, TaskState};
use crate::text::check_name;
use crate::types::{Actor, CommandError, Delegation, Rejection, TaskAction, TaskId, Verdict};

/// Changes of one task whose listeners have yet to run.
const MAX_PENDING_CHANGES: usize = 100;

pub(crate) fn act(
    run: &mut Run,
    task: TaskId,
    action: &TaskAction,
    variables: &Variables,
    by: &Actor,
) -> Result<(), CommandError> {
    let (id, mut task) = open_task(run, task)?;
    match permit(&task, by) {
        Err(Rejection::Claimed(_)) if matches!(action, TaskAction::Comment) => {}
        verdict => verdict?,
    }
    if user_task::pending_changes(run, id) >= MAX_PENDING_CHANGES {
        let reason = format!("the task's listeners have yet to run for {MAX_PENDING_CHANGES} changes");
        return Err(Rejection::Invalid(reason).into());
    }
    let assignee = task.assignee.clone();
    change(&mut task, action, by)?;
    for name in task.assignee.iter().chain(&task.owner) {
        check_name("the person's name", name).map_err(Rejection::Invalid)?;
    }
    let takes_work = matches!(action, TaskAction::Delegate(_) | TaskAction::Resolve);
    if let Some(name) = variables.keys().next().filter(|_| by.limited_to.is_some() && !takes_work) {
        return Err(
            not_writable(name, "only completing, delegating and resolving a task take variables").into()
        );
    }
    let variables = Submission::new(run, id, &task, by).draft(variables)?;
    run.set_admitted(id, &variables);
    note_entered(run, id, &variables, by);
    if matches!(action, TaskAction::Claim | TaskAction::Delegate(_) | TaskAction::Unclaim) {
        run.state.tokens[id].flags.set(Flag::TakenUp, task.assignee.is_some());
    }
    let is_reassigned = task.assignee != assignee;
    user_task::store(run, id, task.clone());
    user_task::queue_listeners(run, id, task, is_reassigned);
    Ok(())
}

fn change(task: &mut TaskState, action: &TaskAction, by: &Actor) -> Verdict {
    let is_delegated = task.delegation == Some(Delegation::Pending);
    match action {
        TaskAction::Claim => match &task.assignee {
            Some(other) if task.assignee != by.user => return Err(Rejection::Claimed(other.clone())),
            _ => task.assignee = by.user.clone(),
        },
        TaskAction::Unclaim if is_delegated => {
            return Err(Rejection::Delegation("the task is delegated; resolve it to hand it back"));
        }
        TaskAction::Unclaim => (task.assignee, task.owner, task.delegation) = (None, task.kept_owner(), None),
        TaskAction::Assign(to) => {
            (task.assignee, task.owner, task.delegation) = (Some(to.clone()), task.kept_owner(), None);
        }
        TaskAction::Delegate(to) => {
            let from = task.assignee.replace(to.clone());
            if !is_delegated {
                task.owner = from.or(task.owner.take()).or(by.user.clone());
            }
            task.delegation = Some(Delegation::Pending);
        }
        TaskAction::Resolve if !is_delegated => {
            return Err(Rejection::Delegation("the task is not delegated"));
        }
        TaskAction::Resolve => {
            (task.assignee, task.delegation) = (task.owner.clone(), Some(Delegation::Resolved))
        }
        TaskAction::Comment => {}
    }
    Ok(())
}

impl TaskState {
    /// Somebody who owns a task only because they delegated it stops being its owner when it is reassigned.
    fn kept_owner(&self) -> Option<String> {
        self.owner.clone().filter(|_| self.delegation.is_none())
    }
}
