//! Reads that take more than SQL: a parsed model, or the engine to make sense of an instance's state.

mod assigning;
mod definitions;
mod inspection;
mod instances;
mod model_cache;
mod states;
mod unreadable;
mod work;

use std::collections::HashMap;
use std::sync::Arc;

use weir_engine::InstanceId;
use weir_protocol::Tenant;
use weir_store::Store;
use weir_store::instances::states::StateRow;
use weir_store::instances::{InstanceRow, Summary};

pub use self::instances::Instance;
use self::model_cache::ModelCache;
pub(crate) use self::model_cache::Resolved;
pub(crate) use self::states::{Breaks, State, contain_panic, with_parts};
pub use self::work::FoundWork;
use crate::batch_loader::BatchLoader;
use crate::while_used::WhileUsed;

/// Each tenant has a loader of its own, so that none waits for another's statement.
type Loaders<Question, Answer> = Arc<WhileUsed<Tenant, BatchLoader<Question, Answer>>>;

/// A store with the models of its definitions. Clones share both.
#[derive(Clone)]
pub struct Repository {
    pub store: Store,
    pub(crate) models: Arc<ModelCache>,
    instances: Loaders<InstanceId, Option<(InstanceRow, Option<StateRow>)>>,
    summaries: Loaders<Vec<InstanceId>, HashMap<InstanceId, Summary>>,
}

impl Repository {
    pub fn new(store: Store) -> Self {
        Self { store, models: Arc::default(), instances: Arc::default(), summaries: Arc::default() }
    }

    /// The same database and models, behind connections that nobody else can use up.
    pub fn with_own_pools(&self) -> Self {
        Self { store: self.store.with_own_pools(), ..self.clone() }
    }
}
