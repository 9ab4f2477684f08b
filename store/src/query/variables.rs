//! The variables that one task or one execution sees.

use weir_engine::{Actor, ExecutionVariable, InstanceId, TaskId, Variables};

use crate::{CommitError, Store, Tenant};

impl Store {
    /// `None` unless the task is open and the reader may see it.
    pub async fn task_variables(
        &self,
        tenant: &Tenant,
        id: InstanceId,
        task: TaskId,
        reader: &Actor,
    ) -> Result<Option<Variables>, CommitError> {
        self.ask(tenant, id, |state| {
            weir_engine::task_variables(&state.definition.process, &state.saved, task, reader)
        })
        .await
    }

    /// As [`weir_engine::execution_variable`].
    pub async fn execution_variable(
        &self,
        tenant: &Tenant,
        id: InstanceId,
        execution: Option<i64>,
        name: &str,
    ) -> Result<Option<ExecutionVariable>, CommitError> {
        self.ask(tenant, id, |state| {
            weir_engine::execution_variable(&state.definition.process, &state.saved, execution, name)
        })
        .await
    }
}
