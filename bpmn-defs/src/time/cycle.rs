//! ISO 8601 repeating intervals: `R3/PT1H`, with or without a start and an end.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::{TimeError, iso};

#[derive(Clone, Debug)]
pub(super) struct IsoCycle {
    count: Option<u32>,
    start: Option<Timestamp>,
    period: Span,
    end: Option<Timestamp>,
    zone: TimeZone,
}

impl IsoCycle {
    pub(super) fn parse(
        text: &str,
        count: &str,
        parts: &[&str],
        zone: Option<TimeZone>,
    ) -> Result<Self, TimeError> {
        let invalid = |fault| TimeError::new(text, fault, "R3/PT10M or R/2030-01-31T09:00:00Z/P1D");
        let date = |text| iso::parse_date_in(text, zone.as_ref());
        let (start, period, end) = match *parts {
            [period] => (None, iso::parse_duration(period)?, None),
            [period, end] if iso::is_duration(period) => {
                (None, iso::parse_duration(period)?, Some(date(end)?))
            }
            [start, period] if iso::is_duration(period) => {
                (Some(date(start)?), iso::parse_duration(period)?, None)
            }
            [start, second] => {
                let start = date(start)?;
                let period = start.duration_until(&date(second)?).try_into();
                (Some(start), period.map_err(|_| invalid("has too long a period"))?, None)
            }
            [start, period, end] => (Some(date(start)?), iso::parse_duration(period)?, Some(date(end)?)),
            _ => return Err(invalid("is not a repeating interval")),
        };
        let shortest = Timestamp::from_millisecond(1).ok();
        if iso::add(Timestamp::UNIX_EPOCH, &TimeZone::UTC, period) < shortest {
            return Err(invalid("has a period of less than a millisecond"));
        }
        let written_zone = start.as_ref().or(end.as_ref()).map(|date| date.time_zone().clone());
        Ok(Self {
            count: repetitions(count).ok_or_else(|| invalid("has no valid count after the R"))?,
            start: start.map(|start| start.timestamp()),
            period,
            end: end.map(|end| end.timestamp()),
            zone: written_zone.or(zone).unwrap_or(TimeZone::UTC),
        })
    }

    pub(super) fn is_counted(&self) -> bool {
        self.count.is_some()
    }

    pub(super) fn has_only_an_end(&self) -> bool {
        self.start.is_none() && self.end.is_some()
    }

    /// The first firing later than `time`. Each is a multiple of the period from the start, never a
    /// period from the last firing, so neither delays nor short months make the cycle drift.
    pub(super) fn after(&self, anchor: Timestamp, time: Timestamp) -> Option<Timestamp> {
        let start = self.start.unwrap_or(anchor);
        let nth = |n: i64| iso::add(start, &self.zone, self.period.checked_mul(n).ok()?);
        // A start in the future is the first firing. A start in the past only fixes the times of the others.
        let first = i64::from(start <= anchor);
        let end = self.count.map_or(i64::MAX, |count| first + i64::from(count));
        let (mut low, mut high) = (first, end);
        while low < high {
            let middle = low + (high - low) / 2;
            if nth(middle).is_some_and(|due| due <= time) { low = middle + 1 } else { high = middle }
        }
        nth(low).filter(|due| low < end && self.end.is_none_or(|end| *due <= end))
    }
}

/// The count in `R3`, or `Some(None)` for no limit.
pub(super) fn repetitions(text: &str) -> Option<Option<u32>> {
    match text.strip_prefix('R')? {
        "" | "-1" => Some(None),
        count => count.parse().ok().map(Some),
    }
}
