//! Reading and changing variables, which a worker may do only where its user holds a lock.

use weir_engine::{Command, InstanceId, Variables};
use weir_store::idempotency::IdempotencyKey;

use super::context::Context;
use super::error::{Result, UseCaseError};
use crate::Refusal;

impl Context {
    /// `worker` names the external worker whose lock counts, if the caller needs one.
    pub async fn edit_variables(
        &self,
        id: InstanceId,
        variables: Variables,
        removed: Vec<String>,
        worker: Option<String>,
        key: Option<IdempotencyKey>,
    ) -> Result<()> {
        let command = Command::EditVariables { variables, removed };
        if !self.caller.is_limited_to_own_locks() {
            return self.submit_command(id, command, key).await;
        }
        let request =
            self.command_request(id, command, None).while_locked_by(self.caller.user.clone(), worker);
        match self.submit(request).await {
            Err(UseCaseError::Refused(Refusal::Stale | Refusal::UnknownInstance(_))) => {
                Err(UseCaseError::LockRequired)
            }
            reply => reply.map(drop),
        }
    }

    /// A variable as one execution of a running instance sees it, or as the instance itself does.
    pub async fn execution_variable(
        &self,
        id: InstanceId,
        execution: Option<i64>,
        name: &str,
    ) -> Result<Option<weir_engine::Json>> {
        if self.caller.is_limited_to_own_tasks() {
            // A user task's execution is its instance, so a task user has no other to name.
            return Ok(self.running_instance(id).await?.view.variables.remove(name));
        }
        let found = self.repository.execution_variable(&self.caller.tenant, id, execution, name).await?;
        // The lock is checked after the read, so a worker gets no value that was set after its lock ended.
        if self.caller.is_limited_to_own_locks() {
            let job =
                execution.map(|_| found.as_ref().and_then(|it| it.job).ok_or(UseCaseError::LockRequired));
            if !self.store.holds_lock(id, job.transpose()?, &self.caller.user).await? {
                return Err(UseCaseError::LockRequired);
            }
        }
        let execution = execution.map_or_else(|| id.to_string(), |number| format!("{id}-{number}"));
        Ok(found.ok_or(UseCaseError::UnknownExecution(execution))?.value)
    }
}

/// Whether two values are equal, however their JSON is spelled.
pub fn is_same(one: &weir_engine::Json, other: &weir_engine::Json) -> bool {
    match (weir_engine::correlation_key("", one), weir_engine::correlation_key("", other)) {
        (Some(one), Some(other)) => one == other,
        _ => one.parse::<serde_json::Value>().is_ok_and(|one| other.parse().ok() == Some(one)),
    }
}
