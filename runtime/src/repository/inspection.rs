//! Questions about one instance that the engine answers from its state.

use jiff::Timestamp;
use weir_engine::{
    Actor, Command, ExecutionVariable, InstanceId, LoadError, Pick, Preview, Targets, TaskId, Variables,
    Visit, VisitId,
};
use weir_protocol::Tenant;
use weir_store::Result;
use weir_store::instances::ended_visits;
use weir_store::paging::{Cursor, Page, Paging};

use super::Repository;
use super::states::{State, with_parts};
use crate::{CommitError, Refusal};

impl Repository {
    /// In the order in which the visits began. `None` if there is no such instance.
    pub async fn history(
        &self,
        tenant: &Tenant,
        instance: InstanceId,
        paging: Paging,
    ) -> Result<Option<Page<Visit>>> {
        // Cursors count from 1, so that the default one precedes a visit with id 0.
        let after = (paging.after.0 > 0).then(|| VisitId(paging.after.0 - 1));
        let open = |state: &State| {
            weir_engine::active_visits(&state.definition.process, &state.saved, after, paging.limit + 1)
        };
        let mut connection = self.store.queries().await?;
        let mut snapshot = connection.build_transaction().repeatable_read().read_only();
        let page = snapshot.run(async |connection| {
            let mut states = self.load_states(connection, &[instance]).await?;
            states.retain(|state| state.definition.tenant == *tenant);
            let Some(open) = with_parts(&self.store, connection, &mut states, &open).await?.pop() else {
                return Ok(None);
            };
            // The visits that have ended need no readable state.
            let mut visits = open.unwrap_or_default();
            visits.extend(ended_visits(connection, instance, paging).await?);
            visits.sort_by_key(|visit| visit.id);
            Ok(Some(paging.page(visits, |visit| Cursor(visit.id.0 + 1, 0))))
        });
        page.await
    }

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

    pub async fn targets(
        &self,
        tenant: &Tenant,
        id: InstanceId,
        from: &Pick,
    ) -> Result<Targets, CommitError> {
        self.ask(tenant, id, |state| weir_engine::targets(&state.definition.process, &state.saved, from))
            .await
    }

    /// Refuses a command just as a commit would.
    pub async fn preview(
        &self,
        tenant: &Tenant,
        id: InstanceId,
        command: &Command,
    ) -> Result<Preview, CommitError> {
        let preview = self.ask(tenant, id, |state| {
            weir_engine::preview(&state.definition.process, &state.saved, command, Timestamp::now())
        });
        Ok(preview.await?.map_err(Refusal::Rejected)?)
    }

    async fn ask<R: Send>(
        &self,
        tenant: &Tenant,
        id: InstanceId,
        question: impl Fn(&State) -> Result<R, LoadError> + Send + Sync,
    ) -> Result<R, CommitError> {
        let if_own =
            |state: &State| (state.definition.tenant == *tenant).then(|| question(state)).transpose();
        let mut connection = self.store.queries().await?;
        let answer = self.read_states(&mut connection, &[id], if_own).await?.remove(&id);
        Ok(answer.transpose()?.flatten().ok_or(Refusal::UnknownInstance(id))?)
    }
}
