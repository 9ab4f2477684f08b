//! The variables of one scope.

use std::collections::{BTreeMap, BTreeSet};

use bpmn_defs::{Json, Variables};
use serde::{Deserialize, Serialize};

use super::{InlineOrPart, Parts, Replaced, Version};
use crate::limits::INLINE_BYTES;
use crate::types::{LoadError, PartId};

/// No name is in both maps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Locals {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    small: Variables,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    large: BTreeMap<String, PartId>,
    /// The variables that a task user was the last to set.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    entered: BTreeSet<String>,
    /// The parts that belong to the trail, and so outlast their variables.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    shared: BTreeSet<PartId>,
}

impl From<Variables> for Locals {
    /// The values must be small.
    fn from(small: Variables) -> Self {
        Self { small, ..Self::default() }
    }
}

impl Locals {
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        self.small.len() + self.large.len()
    }

    pub fn small(&self) -> &Variables {
        &self.small
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.small.keys().chain(self.large.keys())
    }

    pub fn large_names(&self) -> impl Iterator<Item = &String> {
        self.large.keys()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.small.contains_key(name) || self.large.contains_key(name)
    }

    pub fn is_entered(&self, name: &str) -> bool {
        self.entered.contains(name)
    }

    /// The mark lasts until the variable is next set or removed.
    pub fn mark_entered(&mut self, name: &str) {
        self.entered.insert(name.to_owned());
    }

    /// The part that holds a large variable.
    pub fn part(&self, name: &str) -> Option<PartId> {
        self.large.get(name).copied()
    }

    /// A copy for the trail, which takes over the parts of the large values.
    pub fn share(&mut self) -> Self {
        self.shared = self.large.values().copied().collect();
        self.clone()
    }

    pub fn get(&self, name: &str, parts: &Parts) -> Result<Option<Json>, LoadError> {
        match self.small.get(name) {
            Some(value) => Ok(Some(value.clone())),
            None => self.large.get(name).map(|&id| parts.read_value(id)).transpose(),
        }
    }

    /// Returns whether anything changed. A large value is not loaded just to compare it.
    pub fn set(&mut self, name: &str, value: Json, parts: &mut Parts) -> bool {
        self.entered.remove(name);
        if value.as_str().len() > INLINE_BYTES {
            self.remove(name, parts);
            self.large.insert(name.to_owned(), parts.add(&value));
        } else if let Some(old) = self.small.get_mut(name) {
            let changed = *old != value;
            *old = value;
            return changed;
        } else {
            self.remove(name, parts);
            self.small.insert(name.to_owned(), value);
        }
        true
    }

    pub fn remove(&mut self, name: &str, parts: &mut Parts) {
        self.entered.remove(name);
        self.small.remove(name);
        if let Some(part) = self.large.remove(name).filter(|part| !self.shared.remove(part)) {
            parts.remove(part);
        }
    }

    /// Takes out the value that is about to be overwritten. The caller now owns a large value's part.
    pub fn detach(&mut self, name: &str) -> Replaced {
        match self.large.remove(name) {
            Some(part) => Replaced::Large { part, is_shared: self.shared.remove(&part) },
            None => Replaced::Small(self.small.get(name).cloned()),
        }
    }

    /// Puts an older version in a read-only copy of the scope. No part is freed.
    pub fn substitute(&mut self, name: &str, version: Version) {
        self.small.remove(name);
        self.large.remove(name);
        match version {
            Some(InlineOrPart::Here(value)) => _ = self.small.insert(name.to_owned(), *value),
            Some(InlineOrPart::Part(id)) => _ = self.large.insert(name.to_owned(), id),
            None => {}
        }
    }

    /// The parts that hold the wanted variables.
    pub fn parts(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = PartId> {
        self.large.iter().filter(move |(name, _)| wanted(name)).map(|(_, &id)| id)
    }

    pub fn release(self, parts: &mut Parts) {
        self.large.into_values().filter(|id| !self.shared.contains(id)).for_each(|id| parts.remove(id));
    }
}
