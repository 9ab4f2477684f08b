//! Logs an outage once, however often a loop tries again during it.

use std::fmt::Display;
use std::time::{Duration, Instant};

/// Errors that follow each other more closely than this are one outage.
const SAME_OUTAGE: Duration = Duration::from_secs(15);

pub struct OutageLog {
    /// What the outage means for users.
    consequence: &'static str,
    last_error: Option<Instant>,
    is_failing: bool,
}

impl OutageLog {
    pub fn new(consequence: &'static str) -> Self {
        Self { consequence, last_error: None, is_failing: false }
    }

    pub fn note<T>(&mut self, result: &Result<T, impl Display>) {
        let was_failing = std::mem::replace(&mut self.is_failing, result.is_err());
        if let Err(error) = result
            && self.last_error.replace(Instant::now()).is_none_or(|last| last.elapsed() > SAME_OUTAGE)
            && !was_failing
        {
            tracing::warn!(%error, "{}", self.consequence);
        }
    }

    /// Whether the last try failed.
    pub fn is_failing(&self) -> bool {
        self.is_failing
    }
}
