//! The pieces of state that are stored beside the head.

use std::cell::RefCell;
use std::collections::BTreeMap;

use bpmn_defs::Json;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::INLINE_BYTES;
use crate::types::{Changes, LoadError, PartId};

pub(crate) type PartChanges = Changes<(PartId, Vec<u8>), PartId>;

/// The parts that the caller has loaded, overlaid with this step's changes.
pub(crate) struct Parts<'a> {
    loaded: &'a BTreeMap<PartId, Vec<u8>>,
    written: BTreeMap<PartId, Vec<u8>>,
    removed: Vec<PartId>,
    /// Large variables, decoded once however many expressions and jobs read them.
    values: RefCell<BTreeMap<PartId, Json>>,
    pub last_id: i64,
    /// Parts that list other parts. All are to be removed, once the lists have been loaded.
    pub unused_indexes: Vec<PartId>,
}

impl<'a> Parts<'a> {
    pub fn new(loaded: &'a BTreeMap<PartId, Vec<u8>>, last_id: i64) -> Self {
        let (written, removed, values, unused_indexes) = Default::default();
        Self { loaded, written, removed, values, last_id, unused_indexes }
    }

    /// Fails with all of these parts that are not at hand, so that one round trip fetches them.
    pub fn require(&self, ids: impl IntoIterator<Item = PartId>) -> Result<(), LoadError> {
        let missing: Vec<_> = ids.into_iter().filter(|&id| self.bytes(id).is_none()).collect();
        if missing.is_empty() { Ok(()) } else { Err(LoadError::Missing(missing)) }
    }

    /// Reads and removes the first of these parts. If it is not loaded, asks for `ahead` of them at once.
    pub fn take_first<T: DeserializeOwned>(
        &mut self,
        mut ids: impl Iterator<Item = i64>,
        ahead: usize,
    ) -> Result<Option<(i64, T)>, LoadError> {
        let Some(first) = ids.next() else { return Ok(None) };
        if self.bytes(PartId(first)).is_none() {
            self.require([first].into_iter().chain(ids).take(ahead).map(PartId))?;
        }
        self.read(PartId(first)).inspect(|_| self.remove(PartId(first))).map(|content| Some((first, content)))
    }

    pub fn read<T: DeserializeOwned>(&self, id: PartId) -> Result<T, LoadError> {
        decode(self.bytes(id).ok_or_else(|| LoadError::Missing(vec![id]))?)
    }

    /// The items of all these parts, in order.
    pub fn read_all<T: DeserializeOwned>(
        &self,
        ids: impl Iterator<Item = PartId> + Clone,
    ) -> Result<Vec<T>, LoadError> {
        self.require(ids.clone())?;
        let lists: Result<Vec<Vec<T>>, _> = ids.map(|id| self.read(id)).collect();
        Ok(lists?.into_iter().flatten().collect())
    }

    pub fn read_value(&self, id: PartId) -> Result<Json, LoadError> {
        if let Some(value) = self.values.borrow().get(&id) {
            return Ok(value.clone());
        }
        let value: Json = self.read(id)?;
        self.values.borrow_mut().insert(id, value.clone());
        Ok(value)
    }

    pub fn add(&mut self, content: &impl Serialize) -> PartId {
        self.add_bytes(encode(content))
    }

    fn add_bytes(&mut self, bytes: Vec<u8>) -> PartId {
        self.last_id += 1;
        self.written.insert(PartId(self.last_id), bytes);
        PartId(self.last_id)
    }

    /// Writes a part whose id the caller chose. If it is stored already, it must not be removed in this step.
    pub fn put(&mut self, id: PartId, content: &impl Serialize) {
        self.written.insert(id, encode(content));
    }

    pub fn remove(&mut self, id: PartId) {
        self.values.get_mut().remove(&id);
        if self.written.remove(&id).is_none() {
            self.removed.push(id);
        }
    }

    pub fn into_changes(self) -> PartChanges {
        Changes { put: self.written.into_iter().collect(), removed: self.removed }
    }

    fn bytes(&self, id: PartId) -> Option<&[u8]> {
        self.written.get(&id).or_else(|| self.loaded.get(&id)).map(Vec::as_slice)
    }
}

/// A value that is stored inline while it is small, and as a part otherwise.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum InlineOrPart<T> {
    Here(Box<T>),
    Part(PartId),
}

impl<T: Clone + Serialize + DeserializeOwned> InlineOrPart<T> {
    pub fn new(value: T, parts: &mut Parts) -> Self {
        let bytes = encode(&value);
        if bytes.len() > INLINE_BYTES {
            Self::Part(parts.add_bytes(bytes))
        } else {
            Self::Here(Box::new(value))
        }
    }

    pub fn part(&self) -> Option<PartId> {
        match self {
            Self::Here(_) => None,
            Self::Part(id) => Some(*id),
        }
    }

    pub fn read(&self, parts: &Parts) -> Result<T, LoadError> {
        match self {
            Self::Here(value) => Ok(T::clone(value)),
            Self::Part(id) => parts.read(*id),
        }
    }

    pub fn take(self, parts: &mut Parts) -> Result<T, LoadError> {
        match self {
            Self::Here(value) => Ok(*value),
            Self::Part(id) => parts.read(id).inspect(|_| parts.remove(id)),
        }
    }

    pub fn release(self, parts: &mut Parts) {
        if let Self::Part(id) = self {
            parts.remove(id);
        }
    }
}

impl InlineOrPart<Json> {
    pub fn read_value(self, parts: &Parts) -> Result<Json, LoadError> {
        match self {
            Self::Here(value) => Ok(*value),
            Self::Part(id) => parts.read_value(id),
        }
    }
}

/// MessagePack with field names, so that a later version can add fields.
pub(crate) fn encode(content: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(384);
    rmp_serde::encode::write_named(&mut bytes, content)
        .expect("state holds only what MessagePack can encode");
    bytes
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, LoadError> {
    rmp_serde::from_slice(bytes).map_err(|error| LoadError::Corrupt(error.to_string()))
}
