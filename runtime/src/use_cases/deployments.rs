//! Deploying BPMN files.

use std::collections::HashSet;

use bpmn_defs::Fault;
use weir_store::definitions::{DeployError, DeployOptions, Deployment, Resource};
use weir_store::idempotency::IdempotencyKey;

use super::context::Context;
use super::error::{ModelFault, Result, UseCaseError};

pub struct Upload {
    pub name: Option<String>,
    pub content: Vec<u8>,
}

impl Context {
    /// Deploys all of the files or none. Also returns the warnings about them.
    pub async fn deploy_files(
        &self,
        uploads: Vec<Upload>,
        options: &DeployOptions,
        key: Option<&IdempotencyKey>,
    ) -> Result<(Deployment, Vec<ModelFault>)> {
        let (files, warnings) = tokio::task::spawn_blocking(|| read_models(uploads)).await??;
        match self.repository.deploy(&self.caller.tenant, &files, options, key).await {
            Ok(deployment) => Ok((deployment, warnings)),
            Err(DeployError::StartEvent { key, reason }) => {
                Err(UseCaseError::InvalidStartEvent { key, reason })
            }
            Err(DeployError::KeyReused(reused)) => Err(reused.into()),
            Err(DeployError::Store(error)) => Err(error.into()),
        }
    }
}

fn read_models(uploads: Vec<Upload>) -> Result<(Vec<Resource>, Vec<ModelFault>)> {
    let (mut files, mut warnings, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    let mut keys = HashSet::new();
    for Upload { name, content } in uploads {
        let in_this_file = |fault| ModelFault { file: name.clone(), fault };
        match bpmn_defs::read(&content) {
            Ok(document) => {
                warnings.extend(document.warnings.into_iter().map(in_this_file));
                let repeated = document.processes.iter().filter(|process| !keys.insert(process.key.clone()));
                errors.extend(repeated.map(|process| in_this_file(repeated_key(&process.key))));
                files.push(Resource { name, content, processes: document.processes });
            }
            Err(faults) => errors.extend(faults.into_iter().map(in_this_file)),
        }
    }
    if errors.is_empty() { Ok((files, warnings)) } else { Err(UseCaseError::InvalidModel(errors)) }
}

fn repeated_key(key: &str) -> Fault {
    Fault {
        line: 1,
        column: 1,
        element_id: Some(key.into()),
        message: format!("an earlier file of this deployment also defines process `{key}`"),
        remedy: "Deploy only one of them, or give each process its own id.".into(),
    }
}
