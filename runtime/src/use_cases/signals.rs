//! Broadcasting signals.

use weir_engine::Variables;
use weir_store::idempotency::IdempotencyKey;
use weir_store::relay::ParkedDeliveries;

use super::context::{Context, wait_for_effects};
use super::error::{Result, UseCaseError};
use crate::commit::{Action, Request};

impl Context {
    /// Returns whether the signal has reached everything that waited for it. A receiver that has
    /// rejected it by then is an error.
    pub async fn send_signal(
        &self,
        name: String,
        variables: Variables,
        key: Option<IdempotencyKey>,
    ) -> Result<bool> {
        let request =
            Request::new(Action::Signal { tenant: self.caller.tenant.clone(), name, variables }, key);
        let Some(signal) = self.submit(request).await?.signal else { return Ok(true) };
        if !wait_for_effects(async || Ok(!self.store.is_signal_under_way(signal).await?)).await {
            return Ok(false);
        }
        match self.store.parked_deliveries(signal).await {
            Ok(Some(ParkedDeliveries { count, instance, cause })) => {
                Err(UseCaseError::SignalRejected { count, instance, cause })
            }
            outcome => Ok(outcome.is_ok()),
        }
    }
}
