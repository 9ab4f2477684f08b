//! What could be done with an instance.

use jiff::Timestamp;
use weir_engine::{Command, InstanceId, LoadError, Pick, Preview, Targets};

use crate::states::State;
use crate::{CommitError, Refusal, Store, Tenant};

impl Store {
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

    pub(super) async fn ask<R: Send>(
        &self,
        tenant: &Tenant,
        id: InstanceId,
        question: impl Fn(&State) -> Result<R, LoadError> + Send + Sync,
    ) -> Result<R, CommitError> {
        let if_own =
            |state: &State| (state.definition.tenant == *tenant).then(|| question(state)).transpose();
        let mut connection = self.queries().await?;
        let answer = self.read_states(&mut connection, &[id], if_own).await?.remove(&id);
        Ok(answer.transpose()?.flatten().ok_or(Refusal::UnknownInstance(id))?)
    }
}
