//! Parsed models. A file is parsed and kept as a whole, however many processes it has.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bpmn_defs::Process;
use diesel::prelude::*;
use diesel_async::{AsyncPgConnection, RunQueryDsl};
use jiff::Timestamp;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};
use tokio::sync::Semaphore;

use super::Definition;
use crate::schema::{definitions, resources};
use crate::sql::sql;
use crate::{DefinitionId, DeploymentId, Store, StoreError, Tenant};

/// The size of the files whose models are kept. It holds sixteen of the largest that can be deployed.
const CACHED_BYTES: u64 = 256 << 20;
/// A smaller file counts as this much.
const LEAST_BYTES: u64 = 32 << 10;
/// Definitions whose file is known without asking the database.
const KNOWN_DEFINITIONS: usize = 500_000;
/// Each holds a connection of the job path.
const BACKGROUND_LOADS: usize = 2;

type ResourceId = i64;

struct File {
    definitions: HashMap<DefinitionId, Arc<Definition>>,
    bytes: u64,
}

#[derive(Clone)]
struct BySize;

impl Weighter<ResourceId, Arc<File>> for BySize {
    fn weight(&self, _: &ResourceId, file: &Arc<File>) -> u64 {
        file.bytes.max(LEAST_BYTES)
    }
}

enum BackgroundLoad {
    Running,
    /// It failed, or the cache has no room for all that was wanted together.
    InVain,
}

pub(crate) struct Definitions {
    files: Cache<ResourceId, Arc<File>, BySize>,
    file_of: Cache<DefinitionId, ResourceId>,
    background: Mutex<HashMap<DefinitionId, BackgroundLoad>>,
    background_turns: Semaphore,
}

impl Default for Definitions {
    fn default() -> Self {
        // Shards would split the capacity, and a file that is larger than its shard is never kept.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity((CACHED_BYTES / LEAST_BYTES) as usize)
            .weight_capacity(CACHED_BYTES)
            .build()
            .expect("the options are complete");
        Self {
            files: Cache::with_options(options, BySize, Default::default(), Default::default()),
            file_of: Cache::new(KNOWN_DEFINITIONS),
            background: Mutex::default(),
            background_turns: Semaphore::new(BACKGROUND_LOADS),
        }
    }
}

impl Definitions {
    pub(crate) fn cached(&self, id: DefinitionId) -> Option<Arc<Definition>> {
        self.files.get(&self.file_of.get(&id)?)?.definitions.get(&id).cloned()
    }

    pub(crate) async fn get(
        &self,
        mut connection: &AsyncPgConnection,
        id: DefinitionId,
    ) -> Result<Arc<Definition>, StoreError> {
        if let Some(definition) = self.cached(id) {
            return Ok(definition);
        }
        let (resource, key, version): (ResourceId, String, i32) = definitions::table
            .find(id.0)
            .select((definitions::resource_id, definitions::key, definitions::version))
            .get_result(&mut connection)
            .await?;
        let file = self.files.get_or_insert_async(&resource, self.load(connection, resource)).await?;
        self.file_of.insert(id, resource);
        file.definitions.get(&id).cloned().ok_or_else(|| {
            StoreError::Corrupt(format!("version {version} of process {key:?} is no valid model"))
        })
    }

    /// For instances that exist already. A model that can't be read gives a definition with a fault, which
    /// is not cached, so that a restored file takes effect at once.
    pub(crate) async fn get_or_blank(
        &self,
        connection: &AsyncPgConnection,
        ids: Vec<DefinitionId>,
    ) -> Result<HashMap<DefinitionId, Arc<Definition>>, StoreError> {
        let mut found = HashMap::new();
        for id in ids {
            let Entry::Vacant(slot) = found.entry(id) else { continue };
            slot.insert(match self.get(connection, id).await {
                Err(StoreError::Corrupt(fault)) => Arc::new(blank(connection, id, fault).await?),
                other => other?,
            });
        }
        Ok(found)
    }

    async fn load(
        &self,
        mut connection: &AsyncPgConnection,
        resource: ResourceId,
    ) -> Result<Arc<File>, StoreError> {
        let xml: Vec<u8> =
            resources::table.find(resource).select(resources::content).get_result(&mut connection).await?;
        let bytes = xml.len() as u64;
        metrics::counter!("weir_model_files_parsed_total").increment(1);
        let parsed =
            tokio::task::spawn_blocking(move || bpmn_defs::read_stored(&xml).ok()).await.ok().flatten();
        let Some(document) = parsed else {
            return Err(StoreError::Corrupt(format!("the deployed file {resource} is no valid model")));
        };
        let rows: Vec<(String, i32, String, i32, i64, Timestamp)> = sql("
            SELECT key, id, tenant, version, deployment_id, deployed_at FROM definitions WHERE resource_id = $1")
        .bind(resource)
        .rows(connection)
        .await?;
        let mut processes: HashMap<String, _> =
            document.processes.into_iter().map(|process| (process.key.clone(), process)).collect();
        let mut definitions = HashMap::with_capacity(rows.len());
        for (key, id, tenant, version, deployment, deployed_at) in rows {
            let Some(mut process) = processes.remove(&key) else { continue };
            process.version = version;
            let definition = Definition {
                id: DefinitionId(id),
                tenant: Tenant(tenant.into()),
                version,
                deployment: DeploymentId(deployment),
                deployed_at,
                process,
                fault: None,
                meters: OnceLock::new(),
            };
            self.file_of.insert(definition.id, resource);
            definitions.insert(definition.id, Arc::new(definition));
        }
        Ok(Arc::new(File { definitions, bytes }))
    }

    fn background(&self) -> MutexGuard<'_, HashMap<DefinitionId, BackgroundLoad>> {
        self.background.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn blank(
    connection: &AsyncPgConnection,
    id: DefinitionId,
    fault: String,
) -> Result<Definition, StoreError> {
    let (key, name, tenant, version, deployment, deployed_at): (
        String,
        Option<String>,
        String,
        i32,
        i64,
        Timestamp,
    ) = sql("SELECT key, name, tenant, version, deployment_id, deployed_at FROM definitions WHERE id = $1")
        .bind(id.0)
        .row(connection)
        .await?;
    Ok(Definition {
        id,
        tenant: Tenant(tenant.into()),
        version,
        deployment: DeploymentId(deployment),
        deployed_at,
        process: Process { key, name, version, ..Process::default() },
        fault: Some(fault),
        meters: OnceLock::new(),
    })
}

impl Store {
    /// Those of the definitions that are at hand. The others are loaded in the background, so that a
    /// group commit can put off the requests that need them, instead of making every tenant wait.
    pub(crate) async fn definitions_at_hand(
        &self,
        connection: &AsyncPgConnection,
        ids: Vec<DefinitionId>,
    ) -> Result<HashMap<DefinitionId, Arc<Definition>>, StoreError> {
        let (mut found, mut missing, mut failed) = (HashMap::new(), Vec::new(), Vec::new());
        for id in ids {
            let Entry::Vacant(slot) = found.entry(id) else { continue };
            if let Some(definition) = self.definitions.cached(id) {
                slot.insert(definition);
                continue;
            }
            match self.definitions.background().entry(id) {
                Entry::Occupied(load) if matches!(load.get(), BackgroundLoad::InVain) => failed.push(id),
                Entry::Occupied(_) => {}
                Entry::Vacant(load) => {
                    load.insert(BackgroundLoad::Running);
                    missing.push(id);
                }
            }
        }
        if !missing.is_empty() {
            tokio::spawn(self.clone().load_in_background(missing));
        }
        // Loading these here ends the wait, and gives any error to the request that it concerns.
        for (id, definition) in self.definitions.get_or_blank(connection, failed).await? {
            // Otherwise a request would be put off again each time that its batch is halved.
            if definition.fault.is_none() {
                self.definitions.background().remove(&id);
            }
            found.insert(id, definition);
        }
        Ok(found)
    }

    async fn load_in_background(self, ids: Vec<DefinitionId>) {
        for &id in &ids {
            if self.definitions.cached(id).is_some() {
                continue;
            }
            // A turn is one file, so that many of one tenant's delay another's only a little.
            let _turn = self.definitions.background_turns.acquire().await;
            let Ok(connection) = self.job_path().await else { break };
            // The commit that needs the definition meets any error again, and reports it.
            let _ = self.definitions.get(&connection, id).await;
        }
        let mut background = self.definitions.background();
        for id in ids {
            match self.definitions.cached(id) {
                Some(_) => background.remove(&id),
                None => background.insert(id, BackgroundLoad::InVain),
            };
        }
    }
}
