//! Shared values that take memory only while they are in use.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// A value for each key, which lasts for as long as somebody holds it.
pub(crate) struct WhileUsed<Key, Value>(Mutex<HashMap<Key, Weak<Value>>>);

impl<Key, Value> Default for WhileUsed<Key, Value> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Value: Default> WhileUsed<Key, Value> {
    pub fn get(&self, key: Key) -> Arc<Value> {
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
