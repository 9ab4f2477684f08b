//! Finding deployed definitions, and keeping their parsed models.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bpmn_defs::Process;
use diesel::prelude::*;
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use jiff::Timestamp;
use quick_cache::sync::Cache;

use crate::meters::ProcessMeters;
use crate::schema::{definitions, resources};
use crate::sql::sql;
use crate::{DefinitionId, DeploymentId, StoreError, Tenant};

const CACHED_MODELS: usize = 2_000;

/// One version of a process. It never changes, so it is cached without expiry.
#[derive(Debug)]
pub struct Definition {
    pub id: DefinitionId,
    pub tenant: Tenant,
    pub version: i32,
    pub deployment: DeploymentId,
    pub deployed_at: Timestamp,
    pub process: Process,
    pub(crate) meters: OnceLock<ProcessMeters>,
}

/// Says which definition to start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DefinitionRef {
    Id(DefinitionId),
    Key { tenant: Tenant, key: String, version: Version },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    Latest,
    Number(i32),
    Tagged(String),
    /// The latest once this deployment had been made.
    AsOf(DeploymentId),
}

impl std::fmt::Display for DefinitionRef {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Id(id) => write!(formatter, "definition {}", id.0),
            Self::Key { key, version, .. } => match version {
                Version::Latest => write!(formatter, "process {key:?}"),
                Version::Number(number) => write!(formatter, "version {number} of process {key:?}"),
                Version::Tagged(tag) => write!(formatter, "process {key:?} with version tag {tag:?}"),
                Version::AsOf(deployment) => {
                    write!(formatter, "process {key:?} of deployment {}", deployment.0)
                }
            },
        }
    }
}

pub(crate) struct Definitions(Cache<DefinitionId, Arc<Definition>>);

impl Default for Definitions {
    fn default() -> Self {
        Self(Cache::new(CACHED_MODELS))
    }
}

impl Definitions {
    pub(crate) fn cached(&self, id: DefinitionId) -> Option<Arc<Definition>> {
        self.0.get(&id)
    }

    pub(crate) async fn get(
        &self,
        connection: &AsyncPgConnection,
        id: DefinitionId,
    ) -> Result<Arc<Definition>, StoreError> {
        self.0.get_or_insert_async(&id, load(connection, id)).await
    }

    /// Leaves out the references that name nothing.
    pub(crate) async fn resolve<'a>(
        &self,
        connection: &AsyncPgConnection,
        wanted: Vec<&'a DefinitionRef>,
    ) -> Result<HashMap<&'a DefinitionRef, Arc<Definition>>, StoreError> {
        let mut found = HashMap::new();
        for reference in wanted {
            if let Some(id) = find(connection, reference).await? {
                found.insert(reference, self.get(connection, id).await?);
            }
        }
        Ok(found)
    }
}

async fn find(
    connection: &AsyncPgConnection,
    reference: &DefinitionRef,
) -> Result<Option<DefinitionId>, StoreError> {
    let (tenant, key, version) = match reference {
        DefinitionRef::Id(id) => return Ok(Some(*id)),
        DefinitionRef::Key { tenant, key, version } => (tenant, key, version),
    };
    let (number, tag, deployment) = match version {
        Version::Latest => (None, None, None),
        Version::Number(number) => (Some(*number), None, None),
        Version::Tagged(tag) => (None, Some(tag), None),
        Version::AsOf(deployment) => (None, None, Some(deployment.0)),
    };
    let mut ids: Vec<i32> = sql("
        SELECT id FROM definitions
        WHERE tenant = $1 AND key = $2 AND version = coalesce($3, version)
          AND ($4 IS NULL OR version_tag = $4) AND deployment_id <= coalesce($5, deployment_id)
        ORDER BY version DESC LIMIT 1")
    .bind(tenant.as_str())
    .bind(key)
    .bind(number)
    .bind(tag)
    .bind(deployment)
    .rows(connection)
    .await?;
    Ok(ids.pop().map(DefinitionId))
}

async fn load(mut connection: &AsyncPgConnection, id: DefinitionId) -> Result<Arc<Definition>, StoreError> {
    use definitions::dsl as d;
    let (tenant, key, version, deployment, deployed_at, xml): (String, String, i32, i64, Timestamp, Vec<u8>) =
        definitions::table
            .inner_join(resources::table)
            .filter(d::id.eq(id.0))
            .select((d::tenant, d::key, d::version, d::deployment_id, d::deployed_at, resources::content))
            .get_result(&mut connection)
            .await?;
    let process = tokio::task::spawn_blocking(move || bpmn_defs::read_stored(&xml).ok())
        .await
        .ok()
        .flatten()
        .and_then(|document| document.processes.into_iter().find(|process| *process.key == *key))
        .ok_or_else(|| {
            StoreError::Corrupt(format!("version {version} of process {key:?} is no valid model"))
        })?;
    Ok(Arc::new(Definition {
        id,
        tenant: Tenant(tenant.into()),
        version,
        deployment: DeploymentId(deployment),
        deployed_at,
        process,
        meters: OnceLock::new(),
    }))
}
