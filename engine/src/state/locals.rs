//! The variables of one scope.

use std::collections::BTreeMap;

use bpmn_defs::{Json, Variables};
use serde::{Deserialize, Serialize};

use super::Parts;
use crate::limits::INLINE_BYTES;
use crate::{LoadError, PartId};

/// No name is in both maps.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Locals {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    small: Variables,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    large: BTreeMap<String, PartId>,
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

    pub fn get(&self, name: &str, parts: &Parts) -> Result<Option<Json>, LoadError> {
        match self.small.get(name) {
            Some(value) => Ok(Some(value.clone())),
            None => self.large.get(name).map(|&id| parts.read_value(id)).transpose(),
        }
    }

    /// Returns whether anything changed. A large value is not loaded just to compare it.
    pub fn set(&mut self, name: &str, value: Json, parts: &mut Parts) -> bool {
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

    /// Returns whether there was such a variable.
    pub fn remove(&mut self, name: &str, parts: &mut Parts) -> bool {
        self.small.remove(name).is_some() || self.large.remove(name).map(|id| parts.remove(id)).is_some()
    }

    /// The parts that hold the wanted variables.
    pub fn parts(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = PartId> {
        self.large.iter().filter(move |(name, _)| wanted(name)).map(|(_, &id)| id)
    }

    /// Adds the wanted variables that `into` doesn't have yet.
    pub fn copy_under(
        &self,
        into: &mut Variables,
        wanted: impl Fn(&str) -> bool,
        parts: &Parts,
    ) -> Result<(), LoadError> {
        for name in self.names() {
            if wanted(name)
                && !into.contains_key(name)
                && let Some(value) = self.get(name, parts)?
            {
                into.insert(name.clone(), value);
            }
        }
        Ok(())
    }

    pub fn release(self, parts: &mut Parts) {
        self.large.into_values().for_each(|id| parts.remove(id));
    }
}
