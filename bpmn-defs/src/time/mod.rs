//! Timer syntax: ISO 8601 dates, durations and cycles, Quartz cron, and retry cycles.

use std::time::Duration;

use jiff::Timestamp;

/// Text that is not a valid time. The message names the text, the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TimeError(String);

/// Which child of a `timerEventDefinition` holds the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimerKind {
    Date,
    Duration,
    Cycle,
}

/// When a timer fires. To keep one in state, keep its text and its anchor: the time at which it was set.
#[derive(Clone, Debug)]
pub struct Schedule;

impl Schedule {
    pub fn parse(_kind: TimerKind, _text: &str) -> Result<Self, TimeError> {
        Ok(Self)
    }

    /// The first due time, which may be in the past. `None` if the timer never fires.
    pub fn first(&self, _anchor: Timestamp) -> Option<Timestamp> {
        todo!()
    }

    /// The first due time after both `previous` and `now`. Always `None` for a date or a duration.
    pub fn next(&self, _anchor: Timestamp, _previous: Timestamp, _now: Timestamp) -> Option<Timestamp> {
        todo!()
    }
}

/// A task's due or follow-up date: a date, or a duration from `now`.
pub fn due_date(_text: &str, _now: Timestamp) -> Result<Timestamp, TimeError> {
    todo!()
}

/// A `historyTimeToLive` in days: `30` or `P30D`.
pub fn history_days(_text: &str) -> Result<u32, TimeError> {
    Ok(0)
}

/// A `failedJobRetryTimeCycle`: `R3/PT5M`, or a list such as `PT1M,PT5M,PT1H`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RetryCycle;

impl RetryCycle {
    pub fn parse(_text: &str) -> Result<Self, TimeError> {
        Ok(Self)
    }

    /// How often the job runs before its failure is an incident: 3 for `R3/PT5M`, 4 for a list of three.
    pub fn attempts(&self) -> u32 {
        todo!()
    }

    /// The wait after the job's `failures`-th failure, counted from 1. `None` once no attempt is left.
    pub fn delay(&self, _failures: u32) -> Option<Duration> {
        todo!()
    }
}
