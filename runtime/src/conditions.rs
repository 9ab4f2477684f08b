//! Finds the conditional start events that a set of variables triggers.

use bpmn_defs::ElementIndex;
use jiff::Timestamp;
use weir_engine::Variables;
use weir_protocol::{DefinitionId, Tenant};
use weir_store::Result;

use crate::repository::Repository;
use crate::stand_in::{Subject, stand_in};

/// A process whose model can't be read gets an incident, and keeps no other from starting.
pub async fn conditional_starts(
    repository: &Repository,
    tenant: &Tenant,
    variables: &Variables,
) -> Result<Vec<(DefinitionId, ElementIndex)>> {
    let ids = repository.store.with_conditional_starts(tenant).await?;
    let definitions =
        repository.models.get_or_blank(&*repository.store.queries().await?, ids.clone()).await?;
    let mut starts = Vec::new();
    for definition in ids.iter().map(|id| &definitions[id]) {
        if let Some(fault) = &definition.fault {
            let cause = format!("a start by condition can't be read: {fault}");
            match stand_in(repository, tenant, Subject::ConditionStart(definition.id)).await {
                Ok(owner) => repository.report_stuck(vec![(owner, cause)]).await,
                Err(error) => tracing::error!(%error, cause, "an incident can't be stored"),
            }
        }
        let events = weir_engine::started_by_condition(&definition.process, variables, Timestamp::now());
        starts.extend(events.into_iter().map(|event| (definition.id, event)));
    }
    Ok(starts)
}
