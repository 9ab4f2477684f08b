//! Processes that Weir itself deploys to a tenant when it first needs them.

use crate::{DefinitionId, DeployError, DeployOptions, Resource, Store, StoreError, Tenant};

impl Store {
    /// Changes nothing if the tenant has the model's process already.
    pub(crate) async fn deploy_built_in(
        &self,
        tenant: &Tenant,
        model: &[u8],
    ) -> Result<DefinitionId, StoreError> {
        let processes = bpmn_defs::read(model).expect("the built-in model is valid").processes;
        let name = Some(format!("{}.bpmn", processes[0].key));
        let file = Resource { name, content: model.into(), processes };
        match self.deploy(tenant, &[file], &DeployOptions::default(), None).await {
            Ok(deployment) => Ok(DefinitionId(deployment.definitions[0].id)),
            Err(DeployError::Store(error)) => Err(error),
            Err(refusal) => unreachable!("it has neither a key nor a start event that listens: {refusal}"),
        }
    }
}
