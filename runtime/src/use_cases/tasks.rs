//! Finding open user tasks, and what people do with them.

use std::collections::BTreeMap;

use bpmn_defs::form::UNREADABLE;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use weir_engine::{Actor, Command, InstanceId, TaskAction, TaskId, Variables};
use weir_store::idempotency::IdempotencyKey;
use weir_store::instances::{Party, TaskFilter, TaskRow};
use weir_store::paging::Page;
use weir_store::search::{Criteria, Place, Window};

use super::caller::{Caller, Role};
use super::context::Context;
use super::error::{Result, UseCaseError};
use super::task_users::KnownVariables;
use crate::{CommitError, Refusal};

/// A task is numbered within its instance.
pub type TaskRef = (InstanceId, TaskId);

impl Context {
    /// A task user finds only their own tasks, without the form fields that aren't readable.
    pub async fn search_tasks(
        &self,
        criteria: &Criteria,
        filter: &TaskFilter,
        window: Window,
    ) -> Result<Page<TaskRow, Place>> {
        if !self.caller.is_limited_to_own_tasks() {
            return Ok(self.store.search_tasks(criteria, filter, window).await?);
        }
        let mut own = TaskFilter { readable_only: true, ..filter.clone() };
        own.parties.push(Party { user: self.caller.user.clone(), groups: self.caller.groups.clone() });
        let mut page = self.store.search_tasks(criteria, &own, window).await?;
        page.items.iter_mut().for_each(hide_unreadable_fields);
        Ok(page)
    }

    /// That open task of the instance, or any, if the caller may see it.
    pub async fn find_task(&self, instance: InstanceId, id: Option<TaskId>) -> Result<Option<TaskRow>> {
        let criteria =
            Criteria { tenant: self.caller.tenant.clone(), instance: Some(instance), ..Criteria::default() };
        let filter = TaskFilter { id, ..TaskFilter::default() };
        Ok(self.search_tasks(&criteria, &filter, Window { limit: 1, ..Window::default() }).await?.items.pop())
    }

    /// The task's own variables and those of every scope around it, as far as the caller may read them.
    pub async fn task_variables(&self, (instance, task): TaskRef) -> Result<Variables> {
        let reader = self.caller.own_actor();
        match self.repository.task_variables(&self.caller.tenant, instance, task, &reader).await {
            Err(CommitError::Refused(Refusal::UnknownInstance(_))) => Err(UseCaseError::UnknownTask),
            read => read?.ok_or(UseCaseError::UnknownTask),
        }
    }

    /// Pass the result to [`Self::instance_after_command`] to show the instance.
    pub async fn complete_task(
        &self,
        (instance, task): TaskRef,
        variables: Variables,
        mut by: Box<Actor>,
        key: Option<IdempotencyKey>,
    ) -> Result<KnownVariables> {
        let known = self.prepare_command(instance, &mut by, &variables).await?;
        self.submit_command(instance, Command::CompleteTask { task, variables, by }, key).await?;
        Ok(known)
    }

    /// Claims, hands over or comments on a task, which stays open.
    pub async fn act_on_task(
        &self,
        (instance, task): TaskRef,
        action: TaskAction,
        variables: Variables,
        mut by: Box<Actor>,
        key: Option<IdempotencyKey>,
    ) -> Result<()> {
        if !variables.is_empty() {
            self.prepare_command(instance, &mut by, &variables).await?;
        }
        self.submit_command(instance, Command::ActOnTask { task, action, variables, by }, key).await
    }

    /// Runs `action` and returns the task as it is afterwards, if it is still open. A task user who has
    /// just handed their task over may see that they did. A later repeat of their request may not.
    pub async fn task_after(
        &self,
        (instance, task): TaskRef,
        action: impl Future<Output = Result<()>>,
    ) -> Result<Option<TaskRow>> {
        let was_own =
            self.caller.is_limited_to_own_tasks() && self.find_task(instance, Some(task)).await?.is_some();
        action.await?;
        if !was_own {
            return self.find_task(instance, Some(task)).await;
        }
        let reader = Self::new(&self.runtime, Caller { role: Role::ReadOnly, ..self.caller.clone() }, None);
        let mut found = reader.find_task(instance, Some(task)).await?;
        found.iter_mut().for_each(hide_unreadable_fields);
        Ok(found)
    }
}

/// The fields stay JSON text, so that a default keeps its digits.
fn hide_unreadable_fields(task: &mut TaskRow) {
    #[derive(Deserialize)]
    struct Field {
        constraints: BTreeMap<String, IgnoredAny>,
    }
    task.form_fields = task.form_fields.take().and_then(|json| {
        let mut fields: Vec<&RawValue> = serde_json::from_str(&json).ok()?;
        fields.retain(|field| {
            serde_json::from_str::<Field>(field.get())
                .is_ok_and(|it| !it.constraints.contains_key(UNREADABLE))
        });
        serde_json::to_string(&fields).ok()
    });
}
