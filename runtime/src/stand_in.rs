//! The instance that shows the incident for rows that belong to no running instance, such as starts.

use weir_engine::{InstanceId, Start};
use weir_protocol::{DefinitionId, Tenant};
use weir_store::definitions::DefinitionRef;
use weir_store::parked::STAND_IN_KEY;
use weir_store::{Result, StoreError};

use crate::commit::{Action, NewInstance, Request, commit_alone};
use crate::repository::Repository;

/// What a stand-in holds. Ending one drops its rows, so each subject has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    SignalStart(DefinitionId),
    TimerStart(DefinitionId),
    ConditionStart(DefinitionId),
    /// The cleanups after the jobs of this definition.
    Cleanup(DefinitionId),
    /// The starts that the tree of this instance has no room for.
    Tree(i64),
    Unknown,
}

/// The tenant's running stand-in for a subject. Starts one if need be.
pub(crate) async fn stand_in(
    repository: &Repository,
    tenant: &Tenant,
    subject: Subject,
) -> Result<InstanceId> {
    let (definition, kind) = match subject {
        Subject::SignalStart(definition) => (Some(definition), "start by signal".to_owned()),
        Subject::TimerStart(definition) => (Some(definition), "start by timer".to_owned()),
        Subject::ConditionStart(definition) => (Some(definition), "start by condition".to_owned()),
        Subject::Cleanup(definition) => (Some(definition), "cleanup".to_owned()),
        Subject::Tree(root) => (None, format!("tree of {root}")),
        Subject::Unknown => (None, "unknown".to_owned()),
    };
    let known = match definition {
        Some(definition) => repository.store.tenant_and_key(definition).await?,
        None => None,
    };
    let (tenant, business_key) = match known {
        Some((tenant, key)) => (tenant, format!("{key}: {kind}")),
        // An earlier release left some rows that say nothing of their tenant.
        None if tenant.as_str().is_empty() => (Tenant::default(), kind),
        None => (tenant.clone(), kind),
    };
    // Otherwise requests that arrive together would start one each.
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = ONE_AT_A_TIME.lock().await;
    if let Some(running) = repository.store.running_stand_in(&tenant, &business_key).await? {
        return Ok(running);
    }
    let definition =
        DefinitionRef::Id(repository.deploy_built_in(&tenant, include_bytes!("stand_in.bpmn")).await?);
    let start = Start { business_key: Some(business_key), ..Start::default() };
    let started =
        commit_alone(repository, &Request::new(Action::Start(vec![NewInstance { definition, start }]), None))
            .await?;
    started.ok_or_else(|| StoreError::Unsuitable(format!("the process {STAND_IN_KEY} did not start")))
}
