//! Timer syntax: ISO 8601 dates, durations and cycles, cron, and retry cycles.
//!
//! A time that names no zone is in UTC, so that every node reads it alike.

mod cron;
mod cycle;
mod iso;
mod pattern;
mod retry;
mod schedule;
#[cfg(test)]
mod tests;
mod weekdays;

use jiff::Timestamp;

pub(crate) use iso::{parse_date, parse_duration, print_date, zone};
pub(crate) use pattern::strftime_format;
pub use retry::RetryCycle;
pub use schedule::{Schedule, TimerKind};
pub use weekdays::Weekdays;

use crate::fault::quote;

/// Text that is not a valid time. The message names the text, the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TimeError(String);

impl TimeError {
    fn new(text: &str, fault: &str, example: &str) -> Self {
        let subject = if text.is_empty() { "an empty value".into() } else { quote(text) };
        Self(format!("{subject} {fault}; write it like {example}"))
    }
}

/// A task's due or follow-up date: a date, or a duration from `now`.
pub fn due_date(text: &str, now: Timestamp) -> Result<Timestamp, TimeError> {
    let due = Schedule::parse(TimerKind::Date, text, None)?.first(now);
    due.ok_or_else(|| TimeError::new(text, "never comes", "P2D or 2030-01-31T09:00:00Z"))
}

/// A `historyTimeToLive` in days: `30` or `P30D`.
pub fn history_days(text: &str) -> Result<u32, TimeError> {
    let text = text.trim();
    let days = text.strip_prefix('P').and_then(|rest| rest.strip_suffix('D')).unwrap_or(text);
    let days = days.parse::<i32>().ok().and_then(|days| u32::try_from(days).ok());
    days.ok_or_else(|| TimeError::new(text, "is not a number of days", "30 or P30D"))
}
