//! Users' names as label values. There is no end to such names, and each one costs series.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// How many job types, and how many processes, get series of their own.
pub const MOST_NAMES: usize = 100;
/// Stands for all further ones.
pub const OTHER: &str = "(other)";

/// The exporter takes a backslash for an escape if it can, which would give two names one series.
pub fn label(name: &str) -> String {
    name.replace('\\', r"\\")
}

/// The first names that were seen. None is ever dropped, as its counters would start again.
#[derive(Default)]
pub struct Admitted<T>(Mutex<BTreeSet<T>>);

impl<T: Ord> Admitted<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeSet::new()))
    }

    /// Whether the name has series of its own, now and from now on.
    pub fn admits(&self, name: T) -> bool {
        let mut names = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        names.contains(&name) || (names.len() < MOST_NAMES && names.insert(name))
    }
}
