//! The reads that requests make most, gathered by kind and by tenant, so that no tenant waits for another's.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use weir_engine::{InstanceId, SubscriptionId};

use crate::gathering::Gathering;
use crate::messages::{Races, Sought};
use crate::query::{Glance, Owner};
use crate::{Receiver, Tenant};

#[derive(Default)]
pub(crate) struct Lookups {
    by_tenant: Mutex<HashMap<Tenant, Arc<Gatherings>>>,
    pub races: Races,
}

#[derive(Default)]
pub(crate) struct Gatherings {
    pub instances: Gathering<InstanceId, Option<Glance>>,
    pub owners: Gathering<Vec<InstanceId>, HashMap<InstanceId, Owner>>,
    pub subscribers: Gathering<Sought, Vec<Receiver>>,
    /// Whether a held message is about to go to one of the subscriptions.
    pub held: Gathering<HashSet<(InstanceId, SubscriptionId)>, bool>,
}

impl Lookups {
    pub(crate) fn of(&self, tenant: &Tenant) -> Arc<Gatherings> {
        self.by_tenant
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(tenant.clone())
            .or_default()
            .clone()
    }
}
