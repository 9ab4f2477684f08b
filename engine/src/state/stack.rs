//! A stack of any length. Its top is stored inline, and the rest in parts.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{IdSet, Parts};
use crate::limits::INLINE_BYTES;
use crate::types::{LoadError, PartId};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stack<T> {
    top: Vec<T>,
    /// About how many bytes were pushed on `top`.
    weight: usize,
    /// The parts that hold the rest. A higher id is nearer the top.
    below: IdSet,
}

impl<T> Default for Stack<T> {
    fn default() -> Self {
        Self { top: Vec::new(), weight: 0, below: IdSet::default() }
    }
}

impl<T> Stack<T> {
    pub fn is_empty(&self) -> bool {
        self.top.is_empty() && self.below.is_empty()
    }

    pub fn parts(&self) -> impl Iterator<Item = PartId> + Clone {
        self.below.iter().map(PartId)
    }

    pub fn release(self, parts: &mut Parts) {
        self.parts().for_each(|id| parts.remove(id));
    }
}

impl<T: Serialize + DeserializeOwned> Stack<T> {
    pub fn push(&mut self, item: T, weight: usize, parts: &mut Parts) {
        self.top.push(item);
        self.weight += weight;
        if self.weight > 2 * INLINE_BYTES {
            self.below.insert(parts.add(&self.top).0);
            self.top.clear();
            self.weight = 0;
        }
    }

    /// If the next part is not loaded, asks for `ahead` parts at once.
    pub fn pop(&mut self, ahead: usize, parts: &mut Parts) -> Result<Option<T>, LoadError> {
        if self.top.is_empty()
            && let Some((id, items)) = parts.take_first(self.below.iter().rev(), ahead)?
        {
            self.below.remove(id);
            self.top = items;
        }
        Ok(self.top.pop())
    }

    /// All items, from the bottom up.
    pub fn into_vec(mut self, parts: &mut Parts) -> Result<Vec<T>, LoadError> {
        let mut items = parts.read_all(self.parts())?;
        items.append(&mut self.top);
        self.release(parts);
        Ok(items)
    }
}

impl<T: Clone + DeserializeOwned> Stack<T> {
    /// A copy of all items, from the bottom up.
    pub fn to_vec(&self, parts: &Parts) -> Result<Vec<T>, LoadError> {
        Ok([parts.read_all(self.parts())?, self.top.clone()].concat())
    }
}
