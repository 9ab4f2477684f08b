//! A first-in, first-out queue of any length. Its two ends are stored inline, and the rest in parts.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{IdSet, Parts};
use crate::types::{LoadError, PartId};

/// Items are small, so this many make a part of about 1 KiB.
const ITEMS_PER_PART: usize = 96;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Queue<T> {
    front: VecDeque<T>,
    /// The parts that hold the middle. A lower id is nearer the front.
    middle: IdSet,
    back: Vec<T>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { front: VecDeque::new(), middle: IdSet::default(), back: Vec::new() }
    }
}

impl<T: Serialize + DeserializeOwned> Queue<T> {
    pub fn is_empty(&self) -> bool {
        self.front.is_empty() && self.middle.is_empty() && self.back.is_empty()
    }

    pub fn push(&mut self, item: T, parts: &mut Parts) {
        self.back.push(item);
        if self.back.len() == ITEMS_PER_PART {
            self.middle.insert(parts.add(&std::mem::take(&mut self.back)).0);
        }
    }

    /// If the next part is not loaded, asks for `ahead` parts at once.
    pub fn pop(&mut self, ahead: usize, parts: &mut Parts) -> Result<Option<T>, LoadError> {
        if self.front.is_empty() {
            let next = parts.take_first(self.middle.iter(), ahead)?;
            next.iter().for_each(|(id, _)| self.middle.remove(*id));
            self.front = next.map_or_else(|| std::mem::take(&mut self.back).into(), |(_, items)| items);
        }
        Ok(self.front.pop_front())
    }

    pub fn release(self, parts: &mut Parts) {
        self.middle.iter().for_each(|id| parts.remove(PartId(id)));
    }
}
