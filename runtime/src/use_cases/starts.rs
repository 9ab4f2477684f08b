//! Starting instances.

use weir_engine::Start;
use weir_store::idempotency::IdempotencyKey;

use super::context::Context;
use super::error::Result;
use crate::commit::{Accepted, Action, NewInstance, Request};
use crate::conditions::conditional_starts;

impl Context {
    /// Starts all of them or none, and runs each to its first waits.
    pub async fn start_instances(
        &self,
        starts: Vec<NewInstance>,
        key: Option<IdempotencyKey>,
    ) -> Result<Accepted> {
        self.submit(Request::new(Action::Start(starts), key)).await
    }

    /// Starts an instance at each conditional start event whose condition holds for the start's variables.
    pub async fn start_by_condition(&self, start: Start, key: Option<IdempotencyKey>) -> Result<Accepted> {
        let events =
            conditional_starts(&self.repository, &self.caller.tenant, &start.variables).await?.into_iter();
        let starts = events.map(|(definition, element)| NewInstance::at(definition, element, start.clone()));
        self.start_instances(starts.collect(), key).await
    }
}
