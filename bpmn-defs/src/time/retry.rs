//! How often, and after what pauses, a failed job runs again.

use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::cycle::repetitions;
use super::{TimeError, iso};

/// A `failedJobRetryTimeCycle`: `R3/PT5M`, or a list such as `PT1M,PT5M,PT1H`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RetryCycle {
    attempts: u32,
    /// Never empty. The last one repeats.
    delays: Vec<Duration>,
}

impl RetryCycle {
    pub fn parse(text: &str) -> Result<Self, TimeError> {
        Self::read(text.trim())
            .ok_or_else(|| TimeError::new(text, "is not a retry cycle", "R3/PT5M or PT1M,PT5M,PT1H"))
    }

    fn read(text: &str) -> Option<Self> {
        if let Some((count, period)) = text.split_once('/') {
            let attempts = repetitions(count.trim())?.unwrap_or(u32::MAX).max(1);
            return Some(Self { attempts, delays: vec![delay(period)?] });
        }
        let delays: Vec<Duration> = text.split(',').map(delay).collect::<Option<_>>()?;
        Some(Self { attempts: u32::try_from(delays.len() + 1).ok()?, delays })
    }

    /// How often the job runs before its failure is an incident: 3 for `R3/PT5M`, 4 for a list of three.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// How many remain after so many have failed. `None` for a cycle without end.
    pub fn attempts_left(&self, failures: u32) -> Option<u32> {
        (self.attempts < u32::MAX).then(|| self.attempts.saturating_sub(failures))
    }

    /// The wait after the job's `failures`-th failure, counted from 1. `None` once no attempt is left.
    pub fn delay(&self, failures: u32) -> Option<Duration> {
        (failures < self.attempts).then(|| self.pause(failures))
    }

    /// The same wait for a job that was given more attempts than the cycle has.
    pub fn pause(&self, failures: u32) -> Duration {
        self.delays[(failures.saturating_sub(1) as usize).min(self.delays.len() - 1)]
    }
}

/// Also reads `10s`. Camunda doesn't check a retry cycle at deployment, so working models have such slips.
fn delay(text: &str) -> Option<Duration> {
    let span = iso::parse_duration(&text.trim().parse::<Span>().ok()?.to_string()).ok()?;
    iso::add(Timestamp::UNIX_EPOCH, &TimeZone::UTC, span)?.as_duration().try_into().ok()
}
