//! Parsed models. A file is parsed and kept as a whole, however many processes it has.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bpmn_defs::Process;
use quick_cache::sync::Cache;
use quick_cache::{OptionsBuilder, Weighter};
use tokio::sync::Semaphore;
use weir_protocol::DefinitionId;
use weir_store::definitions::{self, Definition, DefinitionRef, FileId};
use weir_store::{Connection, Result, StoreError};

use super::Repository;

/// The size of the files whose models are kept. It holds sixteen of the largest that can be deployed.
const CACHED_BYTES: u64 = 256 << 20;
/// A smaller file counts as this much.
const LEAST_BYTES: u64 = 32 << 10;
/// Definitions whose file is known without asking the database.
const KNOWN_DEFINITIONS: usize = 500_000;
/// Each holds a connection of the job path.
const BACKGROUND_LOADS: usize = 2;

pub(crate) type Resolved<'a> = HashMap<&'a DefinitionRef, Arc<Definition>>;

struct File {
    definitions: HashMap<DefinitionId, Arc<Definition>>,
    bytes: u64,
}

#[derive(Clone)]
struct BySize;

impl Weighter<FileId, Arc<File>> for BySize {
    fn weight(&self, _: &FileId, file: &Arc<File>) -> u64 {
        file.bytes.max(LEAST_BYTES)
    }
}

enum BackgroundLoad {
    Running,
    /// It failed, or the cache has no room for all that was wanted together.
    Failed,
}

pub(crate) struct ModelCache {
    files: Cache<FileId, Arc<File>, BySize>,
    file_of: Cache<DefinitionId, FileId>,
    background: Mutex<HashMap<DefinitionId, BackgroundLoad>>,
    background_turns: Semaphore,
}

impl Default for ModelCache {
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

impl ModelCache {
    pub(crate) fn cached(&self, id: DefinitionId) -> Option<Arc<Definition>> {
        self.files.get(&self.file_of.get(&id)?)?.definitions.get(&id).cloned()
    }

    pub(crate) async fn get(&self, connection: &Connection, id: DefinitionId) -> Result<Arc<Definition>> {
        if let Some(definition) = self.cached(id) {
            return Ok(definition);
        }
        let (resource, Definition { process: Process { key, .. }, version, .. }) =
            definitions::without_model(connection, id).await?;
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
        connection: &Connection,
        ids: Vec<DefinitionId>,
    ) -> Result<HashMap<DefinitionId, Arc<Definition>>> {
        let mut found = HashMap::new();
        for id in ids {
            let Entry::Vacant(slot) = found.entry(id) else { continue };
            slot.insert(match self.get(connection, id).await {
                Err(StoreError::Corrupt(fault)) => {
                    let (_, blank) = definitions::without_model(connection, id).await?;
                    Arc::new(Definition { fault: Some(fault), ..blank })
                }
                other => other?,
            });
        }
        Ok(found)
    }

    /// Leaves out the references that name nothing.
    pub(crate) async fn resolve<'a>(
        &self,
        connection: &Connection,
        wanted: Vec<&'a DefinitionRef>,
    ) -> Result<Resolved<'a>> {
        let mut found = HashMap::new();
        for (reference, id) in definitions::find_all(connection, wanted).await? {
            found.insert(reference, self.get(connection, id).await?);
        }
        Ok(found)
    }

    async fn load(&self, connection: &Connection, resource: FileId) -> Result<Arc<File>> {
        let xml = definitions::file_content(connection, resource).await?;
        let bytes = xml.len() as u64;
        metrics::counter!("weir_model_files_parsed_total").increment(1);
        let parsed =
            tokio::task::spawn_blocking(move || bpmn_defs::read_stored(&xml).ok()).await.ok().flatten();
        let Some(document) = parsed else {
            return Err(StoreError::Corrupt(format!("the deployed file {} is no valid model", resource.0)));
        };
        let mut processes: HashMap<String, _> =
            document.processes.into_iter().map(|process| (process.key.clone(), process)).collect();
        let mut definitions = HashMap::new();
        for row in definitions::in_file(connection, resource).await? {
            let Some(process) = processes.remove(&row.process.key) else { continue };
            self.file_of.insert(row.id, resource);
            let process = Process { version: row.version, ..process };
            definitions.insert(row.id, Arc::new(Definition { process, ..row }));
        }
        Ok(Arc::new(File { definitions, bytes }))
    }

    fn background(&self) -> MutexGuard<'_, HashMap<DefinitionId, BackgroundLoad>> {
        self.background.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Repository {
    /// Like [`ModelCache::resolve`], but it waits for no parser. It also returns the references whose
    /// models are being loaded.
    pub(crate) async fn resolve_cached<'a>(
        &self,
        connection: &Connection,
        wanted: Vec<&'a DefinitionRef>,
    ) -> Result<(Resolved<'a>, HashSet<&'a DefinitionRef>)> {
        let ids = definitions::find_all(connection, wanted).await?;
        let cached = self.cached_definitions(connection, ids.iter().map(|(_, id)| *id).collect()).await?;
        let (mut found, mut loading) = (HashMap::new(), HashSet::new());
        for (reference, id) in ids {
            match cached.get(&id) {
                Some(definition) => match &definition.fault {
                    Some(fault) => return Err(StoreError::Corrupt(fault.clone())),
                    None => _ = found.insert(reference, definition.clone()),
                },
                None => _ = loading.insert(reference),
            }
        }
        Ok((found, loading))
    }

    /// Those of the definitions that are cached. The others are loaded in the background, so that a
    /// group commit can put off the requests that need them, instead of making every tenant wait.
    pub(crate) async fn cached_definitions(
        &self,
        connection: &Connection,
        ids: Vec<DefinitionId>,
    ) -> Result<HashMap<DefinitionId, Arc<Definition>>> {
        let (mut found, mut missing, mut failed) = (HashMap::new(), Vec::new(), Vec::new());
        for id in ids {
            let Entry::Vacant(slot) = found.entry(id) else { continue };
            if let Some(definition) = self.models.cached(id) {
                slot.insert(definition);
                continue;
            }
            match self.models.background().entry(id) {
                Entry::Occupied(load) if matches!(load.get(), BackgroundLoad::Failed) => failed.push(id),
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
        for (id, definition) in self.models.get_or_blank(connection, failed).await? {
            // Otherwise a request would be put off again each time that its batch is halved.
            if definition.fault.is_none() {
                self.models.background().remove(&id);
            }
            found.insert(id, definition);
        }
        Ok(found)
    }

    async fn load_in_background(self, ids: Vec<DefinitionId>) {
        for &id in &ids {
            if self.models.cached(id).is_some() {
                continue;
            }
            // A turn is one file, so that many of one tenant's delay another's only a little.
            let _turn = self.models.background_turns.acquire().await;
            let Ok(connection) = self.store.job_path().await else { break };
            // The commit that needs the definition meets any error again, and reports it.
            let _ = self.models.get(&connection, id).await;
        }
        let mut background = self.models.background();
        for id in ids {
            match self.models.cached(id) {
                Some(_) => background.remove(&id),
                None => background.insert(id, BackgroundLoad::Failed),
            };
        }
    }
}
