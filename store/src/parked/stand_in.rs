//! The instance that shows the incident for rows that belong to no running instance, such as starts.

use weir_engine::{InstanceId, Start};

use crate::commit::commit_alone;
use crate::sql::sql;
use crate::{
    Action, Definition, DefinitionId, DefinitionRef, NewInstance, Request, Store, StoreError, Tenant,
};

const KEY: &str = "weir.undelivered";

/// What a stand-in holds. Ending one drops its rows, so each subject has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    SignalStart(DefinitionId),
    TimerStart(DefinitionId),
    /// The cleanups after the jobs of this definition.
    Cleanup(DefinitionId),
    /// The starts that the tree of this instance has no room for.
    Tree(i64),
    Unknown,
}

pub(crate) fn is_stand_in(definition: &Definition) -> bool {
    *definition.process.key == *KEY
}

impl Store {
    pub(super) async fn stand_in_for(
        &self,
        tenant: &Tenant,
        subject: Subject,
    ) -> Result<InstanceId, StoreError> {
        let (definition, kind) = match subject {
            Subject::SignalStart(definition) => (Some(definition), "start by signal".to_owned()),
            Subject::TimerStart(definition) => (Some(definition), "start by timer".to_owned()),
            Subject::Cleanup(definition) => (Some(definition), "cleanup".to_owned()),
            Subject::Tree(root) => (None, format!("tree of {root}")),
            Subject::Unknown => (None, "unknown".to_owned()),
        };
        let mut known: Vec<(String, String)> = sql("SELECT tenant, key FROM definitions WHERE id = $1")
            .bind(definition.map(|id| id.0))
            .rows(&*self.job_path().await?)
            .await?;
        match known.pop() {
            Some((tenant, key)) => self.stand_in(&Tenant(tenant.into()), &format!("{key}: {kind}")).await,
            // An earlier release left some rows that say nothing of their tenant.
            None if tenant.as_str().is_empty() => self.stand_in(&Tenant::default(), &kind).await,
            None => self.stand_in(tenant, &kind).await,
        }
    }

    /// The tenant's running stand-in with this business key. Starts one if need be.
    async fn stand_in(&self, tenant: &Tenant, business_key: &str) -> Result<InstanceId, StoreError> {
        let running: Vec<i64> = sql("
            SELECT id FROM instances WHERE (tenant, key, business_key) = ($1, $2, $3) AND ended_at IS NULL LIMIT 1")
        .bind(tenant.as_str())
        .bind(KEY)
        .bind(business_key)
        .rows(&*self.queries().await?)
        .await?;
        if let Some(id) = running.first() {
            return Ok(InstanceId(*id));
        }
        let definition = self.deploy_built_in(tenant, include_bytes!("stand_in.bpmn")).await?;
        let start = Start { business_key: Some(business_key.to_owned()), ..Start::default() };
        let start = Action::Start(vec![NewInstance { definition: DefinitionRef::Id(definition), start }]);
        let started = commit_alone(self, &Request::new(start, None)).await?;
        started.ok_or_else(|| StoreError::Unsuitable(format!("the process {KEY} did not start")))
    }
}
