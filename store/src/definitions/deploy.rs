//! Storing validated models as new versions.

use std::collections::HashMap;

use bpmn_defs::Process;
use diesel::prelude::*;
use diesel_async::{AsyncConnection, RunQueryDsl};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use weir_engine::{Rejection, StartEvent};
use weir_protocol::{DeploymentId, Tenant};

use super::{DefinitionRow, start_events};
use crate::idempotency::{self, IdempotencyKey, KeyReused};
use crate::schema::{definitions, deployments, resources};
use crate::sql::{Connection, sql};
use crate::{Store, StoreError};

/// One file of a deployment, with the processes that were read from it.
pub struct Resource {
    pub name: Option<String>,
    pub content: Vec<u8>,
    pub processes: Vec<Process>,
}

#[derive(Default)]
pub struct DeployOptions {
    pub name: Option<String>,
    /// The tool that sent it.
    pub source: Option<String>,
    /// Gives a new version to a file that is deployed already.
    pub even_unchanged: bool,
}

pub struct Deployment {
    pub id: DeploymentId,
    /// False if every file was already deployed as it is.
    pub changed: bool,
    pub definitions: Vec<DefinitionRow>,
}

#[derive(Debug, thiserror::Error)]
pub enum DeployError {
    #[error("a start event of process {key:?} can't be set up: {reason}")]
    StartEvent { key: String, reason: String },
    #[error(transparent)]
    KeyReused(#[from] KeyReused),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<diesel::result::Error> for DeployError {
    fn from(error: diesel::result::Error) -> Self {
        Self::Store(error.into())
    }
}

/// Gives the start events that a process listens for once it is deployed at that time.
type StartEventsOf = fn(&Process, Timestamp) -> Result<Vec<StartEvent>, Rejection>;

/// The version of a process that is current before this deployment.
struct Latest {
    id: i32,
    version: i32,
    same_file: bool,
}

impl Store {
    /// Gives each process of a changed file its next version, all or nothing.
    pub async fn deploy(
        &self,
        tenant: &Tenant,
        files: &[Resource],
        options: &DeployOptions,
        key: Option<&IdempotencyKey>,
        start_events_of: StartEventsOf,
    ) -> Result<Deployment, DeployError> {
        let mut connection = self.queries().await?;
        let work = async |connection: &mut Connection| {
            // One at a time, so that versions have no gaps and deployment ids give their order.
            sql("SELECT pg_advisory_xact_lock(hashtext('weir.deploy'), hashtext($1))")
                .bind(tenant.as_str())
                .execute(connection)
                .await?;
            let keys: Vec<&IdempotencyKey> = key.into_iter().collect();
            let (ids, changed) = match idempotency::replays(connection, &keys).await?.pop().flatten() {
                Some(replay) => (replay?.into_iter().map(|id| id as i32).collect(), true),
                None => {
                    let (ids, changed) =
                        store_changed(connection, tenant, files, options, start_events_of).await?;
                    let result: Vec<i64> = ids.iter().copied().map(i64::from).collect();
                    let records: Vec<_> = keys.into_iter().map(|key| (key, result.clone())).collect();
                    idempotency::record(connection, &records).await?;
                    (ids, changed)
                }
            };
            let mut definitions = definitions::table
                .filter(definitions::id.eq_any(&ids))
                .select(DefinitionRow::as_select())
                .load(connection)
                .await?;
            let places: HashMap<i32, usize> = ids.into_iter().zip(0..).collect();
            definitions.sort_by_key(|row| places.get(&row.id).copied());
            let id = definitions.iter().map(|row| row.deployment_id).max().unwrap_or_default();
            Ok(Deployment { id: DeploymentId(id), changed, definitions })
        };
        connection.transaction(async |connection| work(connection).await).await
    }
}

/// Returns the current definition of each process, and whether any is new.
async fn store_changed(
    connection: &mut Connection,
    tenant: &Tenant,
    files: &[Resource],
    options: &DeployOptions,
    start_events_of: StartEventsOf,
) -> Result<(Vec<i32>, bool), DeployError> {
    let mut compared = Vec::new();
    for file in files {
        let sha256 = Sha256::digest(&file.content).to_vec();
        let mut before = Vec::new();
        for process in &file.processes {
            before.push(latest(connection, tenant, process, &sha256).await?);
        }
        let unchanged: Option<Vec<i32>> =
            before.iter().map(|latest| latest.as_ref().filter(|it| it.same_file).map(|it| it.id)).collect();
        compared.push((file, sha256, before, unchanged.filter(|_| !options.even_unchanged)));
    }
    if compared.iter().all(|(.., unchanged)| unchanged.is_some()) {
        return Ok((compared.into_iter().filter_map(|(.., unchanged)| unchanged).flatten().collect(), false));
    }

    let (deployment, deployed_at): (i64, Timestamp) = diesel::insert_into(deployments::table)
        .values((
            deployments::tenant.eq(tenant.as_str()),
            deployments::name.eq(&options.name),
            deployments::source.eq(&options.source),
        ))
        .returning((deployments::id, deployments::created_at))
        .get_result(connection)
        .await?;
    let mut ids = Vec::new();
    for (file, sha256, before, unchanged) in compared {
        // A caller that is bound to its deployment needs a new version to reach its new callees.
        if let Some(kept) = unchanged.filter(|_| !file.processes.iter().any(Process::binds_to_deployment)) {
            ids.extend(kept);
            continue;
        }
        let resource: i64 = diesel::insert_into(resources::table)
            .values((
                resources::deployment_id.eq(deployment),
                resources::name.eq(&file.name),
                resources::content.eq(&file.content),
                resources::sha256.eq(sha256),
            ))
            .returning(resources::id)
            .get_result(connection)
            .await?;
        for (process, before) in file.processes.iter().zip(before) {
            let id: i32 = diesel::insert_into(definitions::table)
                .values((
                    definitions::tenant.eq(tenant.as_str()),
                    definitions::key.eq(&*process.key),
                    definitions::version.eq(before.as_ref().map_or(1, |latest| latest.version + 1)),
                    definitions::name.eq(process.name.as_deref()),
                    definitions::version_tag.eq(process.version_tag.as_deref()),
                    definitions::history_ttl_days.eq(process.history_time_to_live_days.map(i64::from)),
                    definitions::deployment_id.eq(deployment),
                    definitions::resource_id.eq(resource),
                    definitions::deployed_at.eq(deployed_at),
                ))
                .returning(definitions::id)
                .get_result(connection)
                .await?;
            let events = start_events_of(process, deployed_at).map_err(|rejection| {
                DeployError::StartEvent { key: process.key.to_string(), reason: rejection.to_string() }
            })?;
            start_events::replace(connection, tenant, before.map(|latest| latest.id), id, events).await?;
            ids.push(id);
        }
    }
    Ok((ids, true))
}

async fn latest(
    connection: &mut Connection,
    tenant: &Tenant,
    process: &Process,
    sha256: &[u8],
) -> QueryResult<Option<Latest>> {
    let row = definitions::table
        .inner_join(resources::table)
        .filter(definitions::tenant.eq(tenant.as_str()).and(definitions::key.eq(&*process.key)))
        .order(definitions::version.desc())
        .select((definitions::id, definitions::version, resources::sha256.eq(sha256)))
        .first(connection)
        .await
        .optional()?;
    Ok(row.map(|(id, version, same_file)| Latest { id, version, same_file }))
}
