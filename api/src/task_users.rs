//! How much of an instance a task user is shown. They read it while one of its open tasks is theirs.
//! The answer to a command that ends their task tells them nothing that they did not know by then.

use axum::Json;
use weir_engine::{Actor, InstanceId, Variables};
use weir_store::{Refusal, query};

use super::instance::{Instance, Wait};
use super::{App, Caller, Problem};

/// The variables that a task user could read when their command arrived, and those that it brought.
/// It is empty if they had no task then, as when they repeat a request with its `Idempotency-Key`.
#[derive(Default)]
pub struct Known(Vec<Variables>);

impl Known {
    pub fn had_task(&self) -> bool {
        !self.0.is_empty()
    }

    /// A form may have made a number or a boolean of the text that was sent.
    fn has(&self, name: &str, value: &weir_engine::Json) -> bool {
        let mut known = self.0.iter().filter_map(|variables| variables.get(name));
        known.any(|known| known.as_str().trim_matches('"') == value.as_str().trim_matches('"'))
    }
}

impl App {
    /// Call it before a person's command, with the variables that it brings. For a task user it
    /// tells the engine, through `by`, which variables assign tasks.
    pub async fn prepare_command(
        &self,
        caller: &Caller,
        id: InstanceId,
        by: &mut Actor,
        sent: &Variables,
    ) -> Result<Known, Problem> {
        if !caller.is_limited_to_own_tasks() {
            return Ok(Known::default());
        }
        let read = self.store.instance_for(&caller.tenant, id, by).await?;
        let (instance, unreadable) = read.ok_or(Refusal::UnknownInstance(id))?;
        if !sent.is_empty() {
            by.assigning = Some(self.store.assigning_variables(&instance).await?);
        }
        let Some(unreadable) = unreadable else { return Ok(Known::default()) };
        let mut known = vec![instance.view.variables, sent.clone()];
        known.iter_mut().for_each(|variables| variables.retain(|name, _| !unreadable.contains(name)));
        Ok(Known(known))
    }

    /// The same for a command that brings no variables.
    pub async fn known_to(&self, caller: &Caller, id: InstanceId) -> Result<Known, Problem> {
        self.prepare_command(caller, id, &mut *caller.actor(None, None)?, &Variables::new()).await
    }

    /// The instance as the sender of a command may see it afterwards.
    pub async fn read_knowing(
        &self,
        caller: &Caller,
        id: InstanceId,
        known: &Known,
    ) -> Result<query::Instance, Problem> {
        let unknown = Refusal::UnknownInstance(id);
        if !caller.is_limited_to_own_tasks() {
            return Ok(self.store.instance(&caller.tenant, id).await?.ok_or(unknown)?);
        }
        let read = self.store.instance_for(&caller.tenant, id, &*caller.actor(None, None)?).await?;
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

    /// Answers a person's command that has been committed.
    pub async fn show_knowing(
        &self,
        caller: &Caller,
        id: InstanceId,
        known: &Known,
        wait: Wait,
    ) -> Result<Json<Instance>, Problem> {
        if !known.had_task() {
            return self.show(caller, id, None, wait).await;
        }
        if wait.is_asked() {
            drop(self.show(caller, id, None, wait).await?);
        }
        Ok(Json(self.read_knowing(caller, id, known).await?.into()))
    }
}
