//! Retrying what has failed.

use futures_util::future::join_all;
use weir_engine::{Command, IncidentId, InstanceId};
use weir_store::idempotency::IdempotencyKey;

use super::context::Context;
use super::error::{Result, UseCaseError};

const MAX_RETRIES: usize = 1_000;

impl Context {
    /// Retries each incident in a commit of its own, and returns their outcomes in the same order.
    pub async fn retry_incidents(
        &self,
        ids: Vec<(InstanceId, IncidentId)>,
        key: Option<IdempotencyKey>,
    ) -> Result<Vec<Result<()>>> {
        if ids.len() > MAX_RETRIES {
            return Err(UseCaseError::Invalid(format!(
                "ids: expected at most {MAX_RETRIES}, found {}",
                ids.len()
            )));
        } else if key.is_some() {
            self.record_idempotency_key(key.clone()).await?;
        }
        let retries = ids.into_iter().enumerate().map(|(place, (instance, incident))| {
            let key = key.clone().map(|key| IdempotencyKey { key: format!("{}/{place}", key.key), ..key });
            self.submit_command(instance, Command::RetryIncident { incident }, key)
        });
        Ok(join_all(retries).await)
    }
}
