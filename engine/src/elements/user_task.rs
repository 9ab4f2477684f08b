//! User tasks. People see one only once its `create` and `assignment` listeners have run.

use std::collections::HashSet;

use bpmn_defs::expr::{Expression, TaskChange};
use bpmn_defs::model::{DEFAULT_TASK_PRIORITY, Element, FormField, MAX_NAME_CHARS, UserTask};
use bpmn_defs::time::due_date;
use bpmn_defs::{Json, Variables};
use serde::Serialize;

use super::element_of;
use super::multi_instance::signer_of;
use crate::limits::{INLINE_BYTES, MAX_CANDIDATES, MAX_DESCRIPTION_CHARS};
use crate::types::LoadError;

use crate::run::{Evaluation, Progress, Run, Stop, composed};
use crate::state::{
    Entry, Flag, InlineOrPart, Micros, Role, Signature, Stage, TaskState, Token, TokenId, Wait,
};
use crate::text::{abridge, check_name};

pub(super) fn create(run: &mut Run, id: TokenId, model: &UserTask) -> Progress {
    let given = run.state.tokens[id].assignee.clone();
    let mut task = run.evaluate(id, |it| {
        let priority = model.priority.as_ref().map(|priority| it.integer("the task's priority", priority));
        Ok(TaskState {
            priority: priority.transpose()?.unwrap_or(DEFAULT_TASK_PRIORITY),
            name: it.text(model.name.as_ref())?,
            description: it.text(model.description.as_ref())?,
            assignee: if given.is_some() { given } else { it.text(model.assignee.as_ref())? },
            candidate_users: names(it, &model.candidate_users)?,
            candidate_groups: names(it, &model.candidate_groups)?,
            due: date(it, model.due.as_ref())?,
            follow_up: date(it, model.follow_up.as_ref())?,
            form_key: it.text(model.form.key.as_ref())?,
            form_fields: form_fields(it, &model.form.fields)?,
            ..TaskState::default()
        })
    })?;
    (task.id, task.created) = (run.new_id(id), run.now());
    keep(run, id, task)?;
    run.goto(id, Stage::TaskCreate)
}

fn names(evaluation: &mut Evaluation, expressions: &[Expression]) -> Result<Vec<String>, Stop> {
    let mut names = Vec::new();
    for expression in expressions {
        names.extend(evaluation.expression(expression)?.to_names());
    }
    Ok(names)
}

fn date(evaluation: &mut Evaluation, expression: Option<&Expression>) -> Result<Option<Micros>, Stop> {
    let text = evaluation.text(expression)?;
    Ok(text.map(|text| due_date(&text, evaluation.run.now().into())).transpose()?.map(Micros::from))
}

fn form_fields(evaluation: &mut Evaluation, fields: &[FormField]) -> Result<Option<Json>, Stop> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Shown<'a> {
        #[serde(flatten)]
        field: &'a FormField,
        label: Option<Json>,
        default_value: Option<Json>,
    }
    let mut shown = Vec::new();
    for field in fields {
        let label = offered(evaluation, &field.label)?;
        let default_value = offered(evaluation, &field.default)?.map(|default| field.typed_default(&default));
        shown.push(Shown { field, label, default_value });
    }
    (!shown.is_empty()).then(|| composed(&shown)).transpose()
}

/// A field's label or default. It may mention a variable that nobody has set yet.
fn offered(evaluation: &mut Evaluation, expression: &Option<Expression>) -> Result<Option<Json>, Stop> {
    let Some(expression) = expression else { return Ok(None) };
    Ok(evaluation.unless_unset(|it| it.expression(expression))?.map(|value| value.to_json()))
}

/// Brings a task within the limits, and stores it with its token.
fn keep(run: &mut Run, id: TokenId, mut task: TaskState) -> Progress {
    task.name = task.name.map(|name| abridge(&name, MAX_NAME_CHARS));
    task.description = task.description.map(|text| abridge(&text, MAX_DESCRIPTION_CHARS));
    for (what, name) in
        [("the assignee", &task.assignee), ("the owner", &task.owner), ("the form key", &task.form_key)]
    {
        name.iter().try_for_each(|name| check_name(what, name))?;
    }
    for candidates in [&mut task.candidate_users, &mut task.candidate_groups] {
        let mut seen = HashSet::new();
        candidates.retain(|name| seen.insert(name.clone()));
        candidates.iter().try_for_each(|name| check_name("a candidate's name", name))?;
        if candidates.len() > MAX_CANDIDATES {
            return Err(
                format!("a task has at most {MAX_CANDIDATES} candidate users and as many groups").into()
            );
        }
    }
    store(run, id, task);
    Ok(())
}

/// Stores the task with its token, and updates its row if it is open already.
pub(crate) fn store(run: &mut Run, id: TokenId, task: TaskState) {
    if matches!(run.state.tokens[id].wait, Some(Wait::Task(_))) {
        run.end_wait(id);
        run.wait_for_task(id, task.clone().shown(run.process[element_of(run, id)].id.clone()));
    }
    let task = InlineOrPart::new(task, &mut run.state.parts);
    run.state.tokens[id].task.replace(task).into_iter().for_each(|old| old.release(&mut run.state.parts));
}

/// Schedules the listeners for a change. They see `task` as it is now, even if it changes again first.
pub(crate) fn queue_listeners(run: &mut Run, id: TokenId, task: TaskState, is_reassigned: bool) {
    let mut token = Token::new(id, element_of(run, id), Role::TaskChange, Stage::TaskUpdate);
    token.task = Some(InlineOrPart::new(task, &mut run.state.parts));
    token.flags.set(Flag::Reassigned, is_reassigned);
    run.spawn(token);
}

pub(crate) fn pending_changes(run: &Run, id: TokenId) -> usize {
    run.state.tokens.children(id).filter(|(_, token)| token.role == Role::TaskChange).count()
}

fn task_of(run: &Run, id: TokenId) -> Result<TaskState, Stop> {
    run.state.task(id)?.ok_or_else(|| Stop::Incident("`task` exists only at a user task".to_owned()))
}

/// Applies a listener's change to its task. If somebody has changed the same property since the listener's
/// event, their change is the later one and stays.
pub(crate) fn change(run: &mut Run, id: TokenId, change: TaskChange) -> Progress {
    let (seen, holder) = (task_of(run, id)?, run.state.task_holder(id));
    let is_later_change = |token: &Token| token.role == Role::TaskChange && token.task.is_some();
    let mut copies = run.state.tokens.children_where(holder, is_later_change);
    copies.retain(|&copy| holder != id && copy >= id);
    for copy in copies.into_iter().chain([holder]) {
        let mut task = task_of(run, copy)?;
        if !is_overtaken(&change, &seen, &task) {
            apply(change.clone(), &mut task);
            keep(run, copy, task)?;
        }
    }
    Ok(())
}

/// People can change only a task's assignee and owner, so no other change can be overtaken.
fn is_overtaken(change: &TaskChange, seen: &TaskState, later: &TaskState) -> bool {
    match change {
        TaskChange::Assignee(_) => seen.assignee != later.assignee,
        TaskChange::Owner(_) => seen.owner != later.owner,
        _ => false,
    }
}

fn apply(change: TaskChange, task: &mut TaskState) {
    let named = |name: Option<String>| name.filter(|name| !name.is_empty());
    match change {
        TaskChange::Assignee(name) => task.assignee = named(name),
        TaskChange::Owner(name) => task.owner = named(name),
        TaskChange::Name(name) => task.name = name,
        TaskChange::Description(text) => task.description = text,
        TaskChange::Priority(priority) => task.priority = priority,
        TaskChange::DueDate(date) => task.due = date.map(Micros::from),
        TaskChange::FollowUpDate(date) => task.follow_up = date.map(Micros::from),
        TaskChange::AddCandidateUser(name) => task.candidate_users.push(name),
        TaskChange::AddCandidateGroup(name) => task.candidate_groups.push(name),
        TaskChange::RemoveCandidateUser(name) => task.candidate_users.retain(|other| *other != name),
        TaskChange::RemoveCandidateGroup(name) => task.candidate_groups.retain(|other| *other != name),
    }
}

/// Runs the next of the task listeners of the token's stage.
pub(crate) fn notify(run: &mut Run, id: TokenId) -> Progress {
    let model = run.element(id).and_then(Element::user_task).expect("only a user task has task listeners");
    let (listeners, token) = (&model.listeners, &run.state.tokens[id]);
    match token.stage {
        Stage::TaskCreate => run.notify(id, &listeners.create, Stage::TaskAssignment),
        Stage::TaskAssignment
            if token.cursor == 0 && token.memo.is_none() && task_of(run, id)?.assignee.is_none() =>
        {
            run.goto(id, Stage::TaskOpen)
        }
        Stage::TaskAssignment => run.notify(id, &listeners.assignment, Stage::TaskOpen),
        Stage::TaskUpdate => run.notify(id, &listeners.update, Stage::TaskReassignment),
        Stage::TaskReassignment
            if token.flags.has(Flag::Reassigned) && token.cursor < listeners.assignment.len() =>
        {
            run.notify(id, &listeners.assignment, Stage::TaskReassignment)
        }
        Stage::TaskReassignment => Ok(run.remove(id)?),
        Stage::TaskComplete => {
            // The task was completed in time, so disarm all boundary events but the conditional ones.
            let outside = run.state.tokens.children_where(id, |armed| armed.stage == Stage::Listen);
            run.terminate(outside)?;
            if pending_changes(run, id) > 0 {
                // Queue for the lock now, so that the listeners see the variables of the completion.
                run.lock_code(id)?;
                run.wait(id, Wait::Children);
                return Ok(());
            }
            run.notify(id, &listeners.complete, Stage::Disarm)
        }
        _ => run.notify(id, &listeners.delete, Stage::Terminate),
    }
}

pub(crate) fn open(run: &mut Run, id: TokenId) -> Progress {
    let row = task_of(run, id)?.shown(run.process[element_of(run, id)].id.clone());
    run.wait_for_task(id, row);
    Ok(())
}

pub(crate) fn complete(
    run: &mut Run,
    id: TokenId,
    variables: &Variables,
    assignee: Option<String>,
) -> Result<(), LoadError> {
    let signer = (run.state.tokens[id].role == Role::Iteration).then(|| signer_of(run, id)).transpose()?;
    let signer = signer.filter(|signer| signer.as_str().len() <= INLINE_BYTES);
    for visit in run.origin(id) {
        let (user, assignee, signer) = (run.user.clone(), assignee.clone(), signer.clone());
        run.record(Entry::Signed(visit, Signature { user, assignee, signer }));
    }
    if let Some(visit) = &mut run.state.tokens[id].visit {
        visit.user = run.user.clone();
    }
    run.resume(id, Stage::TaskComplete);
    run.set_admitted(id, variables);
    Ok(())
}
