//! The process that removes what a cancelled job had begun. As an ordinary instance it has retries,
//! incidents and a history.

use serde_json::Value;
use weir_engine::{Json, Start};

use crate::{DefinitionId, DeployError, DeployOptions, Resource, Store, StoreError, Tenant};

const MODEL: &[u8] = include_bytes!("cleanup.bpmn");

/// Changes nothing if the tenant has the process already.
pub(super) async fn deploy(store: &Store, tenant: &Tenant) -> Result<DefinitionId, StoreError> {
    let processes = bpmn_defs::read(MODEL).expect("the built-in model is valid").processes;
    let file = Resource { name: Some("weir.cleanup.bpmn".into()), content: MODEL.into(), processes };
    match store.deploy(tenant, &[file], &DeployOptions::default(), None).await {
        Ok(deployment) => Ok(DefinitionId(deployment.definitions[0].id)),
        Err(DeployError::Store(error)) => Err(error),
        Err(refusal) => unreachable!("it has neither a key nor a start event that listens: {refusal}"),
    }
}

pub(super) fn start(job_type: &str, instance: i64, element_id: &str, checkpoint: Json) -> Start {
    let texts = [("jobType", job_type), ("instanceId", &instance.to_string()), ("elementId", element_id)];
    let texts = texts.into_iter().map(|(name, text)| (name.to_owned(), Value::from(text).into()));
    Start { variables: texts.chain([("checkpoint".to_owned(), checkpoint)]).collect(), ..Start::default() }
}
