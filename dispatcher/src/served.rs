//! Which job types have a node or an external worker to run them.

use weir_broker::TypePattern;
use weir_store::cluster::NodeState;
use weir_store::{Store, StoreError};

pub struct Served(Vec<TypePattern>);

impl Served {
    pub async fn now(store: &Store) -> Result<Self, StoreError> {
        let active = store.nodes().await?.into_iter().filter(|node| node.state == NodeState::Active);
        let patterns = active.flat_map(|node| node.serves).chain(store.external_topics().await?);
        Ok(Self(patterns.map(TypePattern::new).collect()))
    }

    pub fn covers(&self, job_type: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(job_type))
    }
}
