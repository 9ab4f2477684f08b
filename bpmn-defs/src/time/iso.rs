//! ISO 8601 dates and durations, and time zones.

use jiff::fmt::temporal::{Pieces, SpanParser};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp, ZonedDateTime};

use super::TimeError;

pub(crate) fn parse_date(text: &str) -> Result<ZonedDateTime, TimeError> {
    parse_date_in(text.trim(), None)
}

/// An offset fixes the instant. A zone says how days are counted from there, and fixes the instant
/// only where there is no offset.
pub(super) fn parse_date_in(text: &str, default_zone: Option<&TimeZone>) -> Result<ZonedDateTime, TimeError> {
    let invalid = || {
        TimeError::new(
            text,
            "is not an ISO 8601 date",
            "2030-01-31T09:00:00Z or 2030-01-31T09:00[Europe/Berlin]",
        )
    };
    let (local, zone) = match text.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
        Some((local, name)) => (local, Some(zone(name)?)),
        None => (text, default_zone.cloned()),
    };
    let pieces = Pieces::parse(local).map_err(|_| invalid())?;
    let wall_clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let date = match pieces.to_numeric_offset() {
        Some(offset) => offset
            .to_timestamp(wall_clock)
            .map(|time| time.to_zoned_datetime(zone.unwrap_or(offset.to_time_zone()))),
        None => wall_clock.to_zoned_datetime(zone.unwrap_or(TimeZone::UTC)),
    };
    date.map_err(|_| invalid())
}

/// RFC 3339 with milliseconds.
pub(crate) fn print_date(date: &ZonedDateTime) -> String {
    match date.offset() {
        Offset::UTC => format!("{:.3}", date.timestamp()),
        offset => format!("{:.3}", date.timestamp().display_with_offset(offset)),
    }
}

pub(crate) fn parse_duration(text: &str) -> Result<Span, TimeError> {
    let invalid = |fault| TimeError::new(text, fault, "PT30S, PT5M, P2D or P1DT12H");
    let span =
        SpanParser::new().parse_span(text.trim()).map_err(|_| invalid("is not an ISO 8601 duration"))?;
    // A duration that can be added to the year 4999 can be added to any present time.
    jiff::civil::date(4999, 1, 1)
        .at(0, 0, 0, 0)
        .checked_add(span.abs())
        .map_err(|_| invalid("is longer than 5,000 years"))?;
    Ok(span)
}

pub(super) fn is_duration(text: &str) -> bool {
    text.trim_start_matches(['-', '+']).starts_with(['P', 'p'])
}

pub(crate) fn zone(name: &str) -> Result<TimeZone, TimeError> {
    let zone = match name.starts_with(['+', '-']) {
        true => jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name),
        false => TimeZone::get(name),
    };
    let zone = zone.ok().filter(|zone| !zone.is_unknown());
    zone.ok_or_else(|| TimeError::new(name, "is not in this machine's time zone database", "Europe/Berlin"))
}

/// `span` after `time`, with days counted in `zone`.
pub(super) fn add(time: Timestamp, zone: &TimeZone, span: Span) -> Option<Timestamp> {
    time.to_zoned_datetime(zone.clone()).checked_add(span).ok().map(|later| later.timestamp())
}
