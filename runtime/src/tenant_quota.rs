//! Something scarce, of which no tenant may hold all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use weir_protocol::Tenant;

const PATIENCE: Duration = Duration::from_secs(10);

/// A tenant waits for its own share first, so only what fits that share ever stands in the common line.
pub struct TenantQuota {
    /// Completes "too many ...".
    what: &'static str,
    share: u32,
    all: Arc<Semaphore>,
    tenants: Mutex<HashMap<Tenant, Arc<Semaphore>>>,
}

/// Dropping it gives the units back.
pub struct QuotaPermit([OwnedSemaphorePermit; 2]);

#[derive(Debug, thiserror::Error)]
#[error("too many {0}; nothing was stored, so try again later")]
pub struct Overloaded(&'static str);

impl TenantQuota {
    /// There is room for `tenants` whole shares.
    pub fn new(what: &'static str, share: u32, tenants: usize) -> Self {
        Self {
            what,
            share,
            all: Arc::new(Semaphore::new(share as usize * tenants)),
            tenants: Mutex::default(),
        }
    }

    pub fn try_take(&self, tenant: &Tenant) -> Result<QuotaPermit, Overloaded> {
        let take = |from: Arc<Semaphore>| from.try_acquire_owned().map_err(|_| Overloaded(self.what));
        Ok(QuotaPermit([take(self.of(tenant))?, take(self.all.clone())?]))
    }

    /// Waits its turn, for a while. More than a share counts as a share.
    pub async fn take(&self, tenant: &Tenant, units: usize) -> Result<QuotaPermit, Overloaded> {
        let units = u32::try_from(units).map_or(self.share, |units| units.min(self.share));
        let taking = async {
            let own = self.of(tenant).acquire_many_owned(units).await.ok()?;
            Some(QuotaPermit([own, self.all.clone().acquire_many_owned(units).await.ok()?]))
        };
        timeout(PATIENCE, taking).await.ok().flatten().ok_or(Overloaded(self.what))
    }

    fn of(&self, tenant: &Tenant) -> Arc<Semaphore> {
        let mut tenants = self.tenants.lock().unwrap_or_else(PoisonError::into_inner);
        tenants.entry(tenant.clone()).or_insert_with(|| Semaphore::new(self.share as usize).into()).clone()
    }
}

impl QuotaPermit {
    pub fn shrink_to(&mut self, units: usize) {
        self.0.iter_mut().for_each(|permit| drop(permit.split(permit.num_permits().saturating_sub(units))));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_tenant_waits_behind_itself_and_another_does_not() {
        let shares = TenantQuota::new("things", 10, 2);
        let [flooding, quiet, third] = ["a", "b", "c"].map(|name| Tenant(name.into()));
        let mut whole = shares.take(&flooding, 1_000).await.unwrap();
        let mut waiting = Box::pin(shares.take(&flooding, 6));
        assert!((&mut waiting).now_or_never().is_none());

        let other = shares.take(&quiet, 10).now_or_never().unwrap().unwrap();
        assert!(shares.try_take(&third).is_err());
        drop(other);
        assert!(shares.try_take(&third).is_ok());

        whole.shrink_to(4);
        assert!(waiting.now_or_never().unwrap().is_ok());
    }
}
