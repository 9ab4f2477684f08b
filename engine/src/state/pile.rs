//! A stack of any length of which only the top is kept in place.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{IdSet, Parts};
use crate::limits::INLINE_BYTES;
use crate::{LoadError, PartId};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pile<T> {
    top: Vec<T>,
    /// About how many bytes were pushed on `top`.
    weight: usize,
    /// The parts that hold the rest. A higher id is nearer the top.
    below: IdSet,
}

impl<T> Default for Pile<T> {
    fn default() -> Self {
        Self { top: Vec::new(), weight: 0, below: IdSet::default() }
    }
}

impl<T> Pile<T> {
    pub fn is_empty(&self) -> bool {
        self.top.is_empty() && self.below.is_empty()
    }

    pub fn parts(&self) -> impl Iterator<Item = PartId> {
        self.below.iter().map(PartId)
    }

    fn read_below(&self, parts: &Parts) -> Result<Vec<T>, LoadError>
    where
        T: DeserializeOwned,
    {
        parts.require(self.parts())?;
        let mut items = Vec::new();
        for id in self.parts() {
            items.append(&mut parts.read(id)?);
        }
        Ok(items)
    }

    pub fn release(self, parts: &mut Parts) {
        self.parts().for_each(|id| parts.remove(id));
    }
}

impl<T: Serialize + DeserializeOwned> Pile<T> {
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
        let mut items = self.read_below(parts)?;
        items.append(&mut self.top);
        self.release(parts);
        Ok(items)
    }
}

impl<T: Clone + DeserializeOwned> Pile<T> {
    /// A copy of all items, from the bottom up.
    pub fn to_vec(&self, parts: &Parts) -> Result<Vec<T>, LoadError> {
        Ok([self.read_below(parts)?, self.top.clone()].concat())
    }
}
