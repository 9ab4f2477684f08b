//! Users' names as label values. There is no end to such names, and each one costs series.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

/// How many job types, and how many processes, get series of their own.
pub const MOST_NAMES: usize = 100;
/// Stands for all further ones.
pub const OTHER: &str = "(other)";

/// The exporter takes a backslash for an escape if it can, which would give two names one series.
pub fn label(name: &str) -> String {
    name.replace('\\', r"\\")
}

/// Meters for each of the first names that were seen, and under `None` those that all later names share.
/// None is ever dropped, as its counters would start again.
pub struct ByName<Name, Meters>(Mutex<BTreeMap<Option<Name>, Arc<Meters>>>);

impl<Name: Ord, Meters> ByName<Name, Meters> {
    #[expect(clippy::new_without_default, reason = "it is for statics, which need a const fn")]
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, name: Name, register: impl FnOnce(Option<&Name>) -> Meters) -> Arc<Meters> {
        let (mut all, name) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Some(name));
        let name = if all.len() < MOST_NAMES || all.contains_key(&name) { name } else { None };
        all.entry(name).or_insert_with_key(|name| Arc::new(register(name.as_ref()))).clone()
    }
}
