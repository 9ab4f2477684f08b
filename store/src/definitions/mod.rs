//! Deployed files, and the versions of the processes in them.

mod catalog;
mod deploy;
mod files;
mod list;
mod start_events;
mod statistics;

use bpmn_defs::Process;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use weir_protocol::{DefinitionId, DeploymentId, Tenant};

pub use self::catalog::{CatalogRow, DeploymentRow};
pub use self::deploy::{DeployError, DeployOptions, Deployment, Resource};
pub use self::files::{FileId, file_content, in_file, without_model};
pub use self::list::DefinitionRow;
pub(crate) use self::start_events::kind_name;
pub use self::statistics::{ProcessRow, Statistics, WaitKind, is_tenants, statistics};
use crate::Result;
use crate::sql::{Connection, sql};

/// One version of a process. It never changes, so it is cached without expiry.
#[derive(Debug)]
pub struct Definition {
    pub id: DefinitionId,
    pub tenant: Tenant,
    pub version: i32,
    pub deployment: DeploymentId,
    pub deployed_at: Timestamp,
    pub process: Process,
    /// Why its model can't be read, if so. Then `process` has no elements, and nothing may run on it.
    pub fault: Option<String>,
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

/// Leaves out the references that name nothing. The statements are pipelined, so that a thousand references cost one round trip.
pub async fn find_all<'a>(
    connection: &Connection,
    wanted: Vec<&'a DefinitionRef>,
) -> Result<Vec<(&'a DefinitionRef, DefinitionId)>> {
    let Some((first, others)) = wanted.split_first() else { return Ok(Vec::new()) };
    // The first goes alone, or else each would prepare the statement anew.
    let mut ids = vec![find(connection, first).await?];
    ids.extend(
        try_join_all(Vec::from_iter(others.iter().map(|reference| find(connection, reference)))).await?,
    );
    Ok(wanted.into_iter().zip(ids).filter_map(|(reference, id)| Some((reference, id?))).collect())
}

async fn find(connection: &Connection, reference: &DefinitionRef) -> Result<Option<DefinitionId>> {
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
