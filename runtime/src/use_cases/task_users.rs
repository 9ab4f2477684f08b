//! How much of an instance a task user is shown. They may read it while one of its open tasks is theirs.
//! The answer to a command that ends their task tells them nothing that they did not know by then.

use weir_engine::{Actor, InstanceId, Variables};

use super::context::Context;
use super::error::Result;
use super::long_poll::LongPoll;
use crate::Refusal;
use crate::repository::Instance;

/// The variables that a task user could read when their command arrived, and those that it brought.
/// It is empty if they had no task then, as when they repeat a request with its idempotency key.
#[derive(Default)]
pub struct KnownVariables(Vec<Variables>);

impl KnownVariables {
    pub(super) fn had_task(&self) -> bool {
        !self.0.is_empty()
    }

    /// Quotes are ignored, since a form may have made a number or a boolean of the text that was sent.
    fn has(&self, name: &str, value: &weir_engine::Json) -> bool {
        let mut known = self.0.iter().filter_map(|variables| variables.get(name));
        known.any(|known| known.as_str().trim_matches('"') == value.as_str().trim_matches('"'))
    }
}

impl Context {
    /// To a task user, an instance exists only while one of its open tasks is theirs.
    pub(super) async fn check_may_read(&self, id: InstanceId) -> Result<()> {
        if self.caller.is_limited_to_own_tasks() && self.find_task(id, None).await?.is_none() {
            return Err(Refusal::UnknownInstance(id).into());
        }
        Ok(())
    }

    /// Call it before a person's command, with the variables that the command brings. For a task user
    /// it also tells the engine, through `by`, which variables assign tasks.
    pub(super) async fn prepare_command(
        &self,
        id: InstanceId,
        by: &mut Actor,
        sent: &Variables,
    ) -> Result<KnownVariables> {
        if !self.caller.is_limited_to_own_tasks() {
            return Ok(KnownVariables::default());
        }
        let read = self.repository.instance_for(&self.caller.tenant, id, by).await?;
        let (instance, unreadable) = read.ok_or(Refusal::UnknownInstance(id))?;
        if !sent.is_empty() {
            by.assigning = Some(self.repository.assigning_variables(&instance).await?);
        }
        let Some(unreadable) = unreadable else { return Ok(KnownVariables::default()) };
        let mut known = vec![instance.view.variables, sent.clone()];
        known.iter_mut().for_each(|variables| variables.retain(|name, _| !unreadable.contains(name)));
        Ok(KnownVariables(known))
    }

    /// The instance as the sender of a committed command may see it.
    pub async fn instance_after_command(
        &self,
        id: InstanceId,
        known: &KnownVariables,
        poll: Option<LongPoll>,
    ) -> Result<Instance> {
        if !known.had_task() {
            return self.poll_instance(id, None, poll).await;
        } else if poll.is_some() {
            self.poll_instance(id, None, poll).await?;
        }
        self.read_redacted(id, known).await
    }

    /// The instance without the variables and failures that the caller may not see.
    pub(super) async fn read_instance(&self, id: InstanceId) -> Result<Instance> {
        self.read_redacted(id, &KnownVariables::default()).await
    }

    async fn read_redacted(&self, id: InstanceId, known: &KnownVariables) -> Result<Instance> {
        let unknown = Refusal::UnknownInstance(id);
        if !self.caller.is_limited_to_own_tasks() {
            return Ok(self.repository.instance(&self.caller.tenant, id).await?.ok_or(unknown)?);
        }
        let read = self.repository.instance_for(&self.caller.tenant, id, &self.caller.own_actor()).await?;
        let (mut instance, unreadable) = read.ok_or(unknown)?;
        let view = &mut instance.view;
        view.variables.retain(|name, value| match &unreadable {
            Some(unreadable) => !unreadable.contains(name),
            None => known.has(name, value),
        });
        if unreadable.is_none() && !known.had_task() {
            view.active.clear();
        }
        // The message of a failure may quote any variable.
        if unreadable.is_none_or(|names| !names.is_empty()) {
            view.incidents.clear();
            view.failed_jobs.clear();
        }
        Ok(instance)
    }
}
