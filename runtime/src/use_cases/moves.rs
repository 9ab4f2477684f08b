//! Moving an instance on, back or to another place.

use weir_engine::{Actor, Command, InstanceId, Pick, Preview, Rejection, Variables};
use weir_store::idempotency::IdempotencyKey;

use super::context::Context;
use super::error::{Result, UseCaseError};
use super::long_poll::LongPoll;
use super::tasks::TaskRef;
use crate::Refusal;
use crate::repository::Instance;

/// The place in `instance` that a request names by an element, a task or both.
pub fn pick(
    instance: InstanceId,
    element_id: Option<impl Into<String>>,
    task: Option<TaskRef>,
) -> Result<Pick> {
    if task.is_some_and(|(holder, _)| holder != instance) {
        return Err(Rejection::NotOpen("that task is another instance's".into()).into());
    }
    Ok(Pick { element_id: element_id.map(Into::into), task: task.map(|(_, task)| task) })
}

impl Context {
    /// Commits a rollback, a withdrawal or a jump.
    pub async fn move_instance(
        &self,
        id: InstanceId,
        command: Command,
        key: Option<IdempotencyKey>,
        poll: Option<LongPoll>,
    ) -> Result<Instance> {
        let known = self.prepare_command(id, &mut self.caller.own_actor(), &Variables::new()).await?;
        self.submit_command(id, command, key).await?;
        self.instance_after_command(id, &known, poll).await
    }

    /// What a move would do, and the unchanged instance.
    pub async fn preview_move(&self, id: InstanceId, command: &Command) -> Result<(Preview, Instance)> {
        let preview = self.repository.preview(&self.caller.tenant, id, command).await?;
        Ok((preview, self.read_instance(id).await?))
    }

    /// Completes the open user task or receive task. If the instance has none that fits, the user tasks
    /// of the instances that it has called count.
    pub async fn advance_instance(
        &self,
        id: InstanceId,
        NextStep { element_id, task, variables, mut by }: NextStep,
        key: Option<IdempotencyKey>,
        poll: Option<LongPoll>,
    ) -> Result<Instance> {
        let holder = match task {
            Some((called, _)) if called != id && self.store.has_called(id, called).await? => called,
            _ => id,
        };
        let at = pick(holder, element_id, task)?;
        let known = self.prepare_command(holder, &mut by, &variables).await?;
        let had_task = task.is_none() && at.element_id.is_none() && known.had_task();
        let send = |instance, at| {
            let command = Command::Next { at, variables: variables.clone(), by: by.clone() };
            self.submit_command(instance, command, key.clone())
        };
        match send(holder, at.clone()).await {
            // The sender's task has closed since the request arrived, so this is a lost race.
            Err(UseCaseError::Refused(Refusal::Rejected(Rejection::NotYours))) if had_task => {
                return Err(Rejection::NotOpen("your task is no longer open".into()).into());
            }
            Err(not_open @ UseCaseError::Refused(Refusal::Rejected(Rejection::NotOpen(_))))
                if task.is_none() && !self.caller.is_limited_to_own_tasks() =>
            {
                match &self.store.called_tasks(id, at.element_id.as_deref()).await?[..] {
                    [] => return Err(not_open),
                    [choice] => send(choice.instance, Pick { task: choice.task, ..at }).await?,
                    several => return Err(Rejection::Ambiguous(several.to_vec()).into()),
                }
            }
            reply => reply?,
        }
        // A task user may see their task's instance, but not the one that called it.
        let shown = if self.caller.is_limited_to_own_tasks() { holder } else { id };
        self.instance_after_command(shown, &known, poll).await
    }
}

/// What [`Context::advance_instance`] completes, and with which variables.
pub struct NextStep {
    pub element_id: Option<String>,
    pub task: Option<TaskRef>,
    pub variables: Variables,
    pub by: Box<Actor>,
}
