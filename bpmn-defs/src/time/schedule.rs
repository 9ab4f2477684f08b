//! The text of a timer event, and the times that it stands for.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::cron::CronCycle;
use super::cycle::IsoCycle;
use super::{TimeError, Weekdays, iso};

const MAX_BYTES: usize = 1_000;

/// Which child of a `timerEventDefinition` holds the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimerKind {
    Date,
    Duration,
    Cycle,
}

/// When a timer fires. To keep one in state, keep its text and its anchor: the time at which it was set.
#[derive(Clone, Debug)]
pub struct Schedule {
    times: Times,
    repeats: bool,
}

#[derive(Clone, Debug)]
enum Times {
    At(Timestamp),
    After(jiff::Span, TimeZone),
    Iso(IsoCycle),
    Cron(Box<CronCycle>),
}

impl Schedule {
    /// As in the Java engines, a date may stand where a duration is expected, and the reverse.
    ///
    /// A cron expression that does not show how it numbers weekdays takes `weekdays`, and with none is an error.
    pub fn parse(kind: TimerKind, text: &str, weekdays: Option<Weekdays>) -> Result<Self, TimeError> {
        if text.len() > MAX_BYTES {
            return Err(TimeError::new(text, &format!("is longer than {MAX_BYTES} bytes"), "PT5M"));
        }
        let (text, zone) = split_zone(text.trim())?;
        let parts = split_parts(text);
        let date = |text| iso::parse_date_in(text, zone.as_ref());
        let times = match (kind, parts.as_slice()) {
            (TimerKind::Cycle | TimerKind::Duration, [count, rest @ ..]) if count.starts_with('R') => {
                Times::Iso(IsoCycle::parse(text, count, rest, zone)?)
            }
            (TimerKind::Cycle, _) => {
                Times::Cron(CronCycle::parse(text, zone.unwrap_or(TimeZone::UTC), weekdays)?.into())
            }
            (_, [start, span]) if iso::is_duration(span) && !start.starts_with('R') => {
                let start = date(start)?;
                let end = iso::add(start.timestamp(), start.time_zone(), iso::parse_duration(span)?);
                Times::At(end.ok_or_else(|| TimeError::new(text, "ends after the year 9999", "PT5M"))?)
            }
            (_, [span, end]) if iso::is_duration(span) => {
                Times::At(iso::parse_duration(span).and(date(end))?.timestamp())
            }
            _ if iso::is_duration(text) || (kind == TimerKind::Duration && date(text).is_err()) => {
                Times::After(iso::parse_duration(text)?, zone.unwrap_or(TimeZone::UTC))
            }
            _ => Times::At(date(text)?.timestamp()),
        };
        Ok(Self { times, repeats: kind == TimerKind::Cycle })
    }

    /// Whether it is `R/PERIOD/END`, which engines read differently.
    pub(crate) fn has_only_an_end(&self) -> bool {
        matches!(&self.times, Times::Iso(cycle) if cycle.has_only_an_end())
    }

    /// The first due time, which may be in the past. `None` if the timer never fires.
    pub fn first(&self, anchor: Timestamp) -> Option<Timestamp> {
        match &self.times {
            Times::At(time) => Some(*time),
            Times::After(span, zone) => iso::add(anchor, zone, *span),
            Times::Iso(cycle) => cycle.after(anchor, anchor),
            Times::Cron(cycle) => cycle.after(anchor),
        }
    }

    /// The due time that follows `previous`. Always `None` for a date or a duration.
    ///
    /// A cycle with a count fires that many times, however late. Other cycles skip the times before `now`.
    pub fn next(&self, anchor: Timestamp, previous: Timestamp, now: Timestamp) -> Option<Timestamp> {
        // `previous` may have been stored in whole microseconds, and must not come again.
        let previous = previous.checked_add(jiff::SignedDuration::from_nanos(999)).ok()?;
        match &self.times {
            Times::Iso(cycle) if self.repeats => {
                cycle.after(anchor, if cycle.is_counted() { previous } else { previous.max(now) })
            }
            Times::Cron(cycle) => cycle.after(previous.max(now)),
            _ => None,
        }
    }
}

/// Takes off a zone that is written as the last word, or first as in crontabs: `CRON_TZ=Asia/Tokyo`.
fn split_zone(text: &str) -> Result<(&str, Option<TimeZone>), TimeError> {
    let assigned = text.strip_prefix("CRON_TZ=").or(text.strip_prefix("TZ="));
    if let Some((name, rest)) = assigned.and_then(|rest| rest.split_once(char::is_whitespace)) {
        return Ok((rest.trim(), Some(iso::zone(name)?)));
    }
    let Some((rest, word)) = text.rsplit_once(char::is_whitespace) else { return Ok((text, None)) };
    let name = word.trim_matches(['[', ']']);
    // In a cron field such as `MON/2`, a digit follows the slash.
    let has_region = name.split_once('/').is_some_and(|(_, city)| city.starts_with(char::is_alphabetic));
    if name.starts_with(char::is_alphabetic) && (has_region || matches!(name, "UTC" | "GMT") || name != word)
    {
        return Ok((rest.trim(), Some(iso::zone(name)?)));
    }
    Ok((text, None))
}

/// Splits at slashes, but not at the one in `[Europe/Berlin]`.
fn split_parts(text: &str) -> Vec<&str> {
    let mut in_zone = false;
    let parts = text.split(|character| {
        in_zone = character == '[' || (in_zone && character != ']');
        character == '/' && !in_zone
    });
    parts.map(str::trim).collect()
}
