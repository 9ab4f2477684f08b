//! Finds the subscriptions that a message is for.
//!
//! Messages that one dispatcher sends at the same time are kept from racing for one subscription. Only one can
//! win such a race and all others look again, so its cost would grow with their number squared.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::OwnedMutexGuard;
use weir_engine::{InstanceId, SubscriptionId};
use weir_protocol::Tenant;
use weir_store::messages::{self, Address, Receiver, SubscriberQuery, held};
use weir_store::{Result, Store};

use crate::batch_loader::BatchLoader;
use crate::while_used::WhileUsed;

/// A message for more receivers is checked on its own, so that other messages don't wait for it.
const MOST_IN_SHARED_CHECK: usize = 32;

type Subscriptions = HashSet<(InstanceId, SubscriptionId)>;

pub struct Correlator {
    store: Store,
    subscribers: WhileUsed<Tenant, BatchLoader<SubscriberQuery, Vec<Receiver>>>,
    held: WhileUsed<Tenant, BatchLoader<Subscriptions, bool>>,
    /// By the message's tenant, name and keys.
    senders: WhileUsed<(Tenant, String, Vec<String>), Senders>,
    turns: WhileUsed<InstanceId, tokio::sync::Mutex<()>>,
}

/// Those who send messages with one address to any one receiver.
#[derive(Default)]
struct Senders {
    lookups: BatchLoader<(), Option<Arc<Receiver>>>,
    reserved: Mutex<Vec<Weak<Receiver>>>,
}

/// While it lives, other senders get its receiver only if no other waits.
pub struct Reservation {
    pub receiver: Arc<Receiver>,
    _senders: Arc<Senders>,
}

impl Correlator {
    pub fn new(store: Store) -> Self {
        let (subscribers, held, senders, turns) = Default::default();
        Self { store, subscribers, held, senders, turns }
    }

    /// Up to `limit` of the subscriptions that match.
    pub async fn subscribers(&self, address: &Address, limit: i64) -> Result<Vec<Receiver>> {
        let (tenant, name) = (address.tenant.as_str().into(), address.name.clone());
        let look_up = |sought: Vec<SubscriberQuery>| async move {
            messages::subscribers(&*self.store.queries().await?, &sought).await
        };
        let sought = SubscriberQuery { tenant, name, keys: address.keys(), limit };
        if address.instance.is_some() || address.business_key.is_some() {
            self.subscribers.get(address.tenant.clone()).load(sought, look_up).await
        } else {
            // A variable's value may be that of thousands of instances, which other messages must not wait for.
            Ok(look_up(vec![sought]).await?.pop().unwrap_or_default())
        }
    }

    /// The start events for messages of this name.
    pub async fn message_starts(&self, address: &Address) -> Result<Vec<Receiver>> {
        let starts = self.store.message_starts(&address.tenant, &address.name).await?;
        Ok(starts
            .into_iter()
            .map(|(definition, element)| Receiver::StartEvent { definition, element })
            .collect())
    }

    /// Whether a held message is about to go to one of these receivers. A new one must not overtake it.
    pub async fn is_held_for(&self, tenant: &Tenant, receivers: &[Receiver]) -> Result<bool> {
        let waiting: Subscriptions = receivers.iter().filter_map(Receiver::subscription).collect();
        match waiting.len() {
            0 => Ok(false),
            1..=MOST_IN_SHARED_CHECK => {
                self.held.get(tenant.clone()).load(waiting, |each| self.are_held_for(each)).await
            }
            _ => Ok(self.are_held_for(vec![waiting]).await?.contains(&true)),
        }
    }

    async fn are_held_for(&self, each: Vec<Subscriptions>) -> Result<Vec<bool>> {
        let instances: HashSet<(i64, i64)> =
            each.iter().flatten().map(|(instance, _)| (0, instance.0)).collect();
        let pairs = held::pairs_for(&*self.store.job_path().await?, &Vec::from_iter(instances)).await?;
        let served: Subscriptions = pairs.iter().map(|pair| (pair.instance, pair.subscription)).collect();
        Ok(each.iter().map(|waiting| !waiting.is_disjoint(&served)).collect())
    }

    /// One of the subscriptions that match. Keep it until the message is committed.
    pub async fn reserve_subscriber(&self, address: &Address) -> Result<Option<Reservation>> {
        let senders = self.senders.get((address.tenant.clone(), address.name.clone(), address.keys()));
        let look_up = |asking: Vec<()>| self.reserve_subscribers(address, &senders, asking.len());
        let receiver = senders.lookups.load((), look_up).await?;
        Ok(receiver.map(|receiver| Reservation { receiver, _senders: senders }))
    }

    async fn reserve_subscribers(
        &self,
        address: &Address,
        senders: &Senders,
        count: usize,
    ) -> Result<Vec<Option<Arc<Receiver>>>> {
        let reserved = || senders.reserved.lock().unwrap_or_else(PoisonError::into_inner);
        // It is read before the query, which may still see a subscription that is used up meanwhile.
        let taken: HashSet<_> = {
            let mut reserved = reserved();
            reserved.retain(|receiver| receiver.strong_count() > 0);
            reserved.iter().filter_map(|receiver| receiver.upgrade()?.subscription()).collect()
        };
        let mut found = self.subscribers(address, (taken.len() + count) as i64).await?;
        found.sort_by_cached_key(|receiver| receiver.subscription().is_some_and(|it| taken.contains(&it)));
        // With too few, they are shared: a subscription that doesn't interrupt takes any number of messages.
        let mut receivers = found.into_iter().map(Arc::new).collect::<Vec<_>>().into_iter().cycle();
        let given: Vec<_> = (0..count).map(|_| receivers.next()).collect();
        reserved().extend(given.iter().flatten().map(Arc::downgrade));
        Ok(given)
    }

    /// For a sender that keeps losing the race for an instance which waits for the message again and again.
    pub async fn wait_for_turn_to_send(&self, instance: InstanceId) -> OwnedMutexGuard<()> {
        self.turns.get(instance).lock_owned().await
    }
}
