//! Keeps the messages that one dispatcher sends at the same time from racing for one subscription.
//! Only one can win such a race and all others look again, so its cost grows with their number squared.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::OwnedMutexGuard;
use weir_engine::InstanceId;

use super::{Address, Receiver};
use crate::gathering::Gathering;
use crate::{Store, StoreError, Tenant};

/// The messages that are on their way.
#[derive(Default)]
pub(crate) struct Races {
    /// By the message's tenant, name and keys.
    senders: WhileUsed<(Tenant, String, Vec<String>), Senders>,
    turns: WhileUsed<InstanceId, tokio::sync::Mutex<()>>,
}

/// Those who send messages with one address to any one receiver.
#[derive(Default)]
struct Senders {
    lookups: Gathering<(), Option<Arc<Receiver>>>,
    reserved: Mutex<Vec<Weak<Receiver>>>,
}

/// While it lives, other senders get its receiver only if no other waits.
pub struct Reservation {
    pub receiver: Arc<Receiver>,
    _senders: Arc<Senders>,
}

impl Store {
    /// One of the subscriptions that match. Keep it until the message is committed.
    pub async fn reserve_subscriber(&self, address: &Address) -> Result<Option<Reservation>, StoreError> {
        let senders =
            self.lookups.races.senders.get((address.tenant.clone(), address.name.clone(), address.keys()));
        let look_up = |asking: Vec<()>| self.reserve_subscribers(address, &senders, asking.len());
        let receiver = senders.lookups.ask((), look_up).await?;
        Ok(receiver.map(|receiver| Reservation { receiver, _senders: senders }))
    }

    async fn reserve_subscribers(
        &self,
        address: &Address,
        senders: &Senders,
        count: usize,
    ) -> Result<Vec<Option<Arc<Receiver>>>, StoreError> {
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
        self.lookups.races.turns.get(instance).lock_owned().await
    }
}

/// A value for each key, which lasts for as long as somebody holds it.
struct WhileUsed<Key, Value>(Mutex<HashMap<Key, Weak<Value>>>);

impl<Key, Value> Default for WhileUsed<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Value: Default> WhileUsed<Key, Value> {
    fn get(&self, key: Key) -> Arc<Value> {
        let mut values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = values.get(&key).and_then(Weak::upgrade) {
            return value;
        }
        // Unused entries go only when the map is full, which keeps the cost of a call constant on average.
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
            let used = values.len();
            values.reserve(used);
        }
        let value = Arc::default();
        values.insert(key, Arc::downgrade(&value));
        value
    }
}
