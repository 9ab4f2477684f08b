//! Channels between a dispatcher and a node that share a process.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::mpsc;

/// Past this many waiting messages new ones are dropped, as RabbitMQ's publisher drops them.
const CAPACITY: usize = 4096;

/// A channel for each receiver.
pub struct Channels<Key, T>(Mutex<HashMap<Key, mpsc::Sender<T>>>);

impl<Key: Eq + std::hash::Hash, T> Channels<Key, T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn subscribe(&self, key: Key) -> mpsc::Receiver<T> {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        let mut senders = self.senders();
        senders.retain(|_, sender| !sender.is_closed());
        senders.insert(key, sender);
        receiver
    }

    /// A node in another process is only ever told to refresh. That is dropped, and its next heartbeat makes up for it.
    pub fn send(&self, key: Key, message: T) {
        if let Some(sender) = self.senders().get(&key) {
            drop(sender.try_send(message));
        }
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<Key, mpsc::Sender<T>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
