//! Deploying processes, and the statistics of their versions.

use weir_protocol::{DefinitionId, Tenant};
use weir_store::Result;
use weir_store::definitions::{self, DeployError, DeployOptions, Deployment, Resource, Statistics};
use weir_store::idempotency::IdempotencyKey;

use super::Repository;

impl Repository {
    pub async fn deploy(
        &self,
        tenant: &Tenant,
        files: &[Resource],
        options: &DeployOptions,
        key: Option<&IdempotencyKey>,
    ) -> Result<Deployment, DeployError> {
        self.store.deploy(tenant, files, options, key, weir_engine::start_events).await
    }

    /// Deploys a process of Weir's own, unless the tenant has it already.
    pub(crate) async fn deploy_built_in(&self, tenant: &Tenant, model: &[u8]) -> Result<DefinitionId> {
        let processes = bpmn_defs::read(model).expect("the built-in model is valid").processes;
        let name = Some(format!("{}.bpmn", processes[0].key));
        let file = Resource { name, content: model.into(), processes };
        match self.deploy(tenant, &[file], &DeployOptions::default(), None).await {
            Ok(deployment) => Ok(DefinitionId(deployment.definitions[0].id)),
            Err(DeployError::Store(error)) => Err(error),
            Err(refusal) => unreachable!("it has neither a key nor a start event that listens: {refusal}"),
        }
    }

    /// `None` if the tenant has no such definition.
    pub async fn statistics(&self, tenant: &Tenant, id: i64) -> Result<Option<Statistics>> {
        let Ok(id) = i32::try_from(id).map(DefinitionId) else { return Ok(None) };
        let connection = self.store.reader().await?;
        if !definitions::is_tenants(&connection, tenant, id).await? {
            return Ok(None);
        }
        definitions::statistics(&connection, &*self.models.get(&connection, id).await?).await.map(Some)
    }
}
