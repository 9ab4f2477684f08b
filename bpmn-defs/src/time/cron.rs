//! Quartz cron, and the five fields of Unix cron.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::TimeError;

const EXAMPLE: &str =
    "R/PT5M or 0 0 9 ? * MON-FRI (second, minute, hour, day, month, weekday from 1 for Sunday)";
const DAY: usize = 3;
const WEEKDAY: usize = 5;
/// The values of the second, minute, hour, day and month.
const BOUNDS: [(u8, u8); 5] = [(0, 59), (0, 59), (0, 23), (1, 31), (1, 12)];
const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];

#[derive(Clone, Debug)]
pub(super) struct CronCycle {
    cron: Cron,
    /// Quartz's `L-3`, which croner lacks.
    days_before_last: Option<i8>,
    zone: TimeZone,
}

impl CronCycle {
    pub(super) fn parse(text: &str, zone: TimeZone) -> Result<Self, TimeError> {
        let invalid = |fault: &str| TimeError::new(text, fault, EXAMPLE);
        let mut fields: Vec<String> = text.split_whitespace().map(str::to_ascii_uppercase).collect();
        let is_quartz = matches!(fields.len(), 6 | 7);
        if !is_quartz && fields.len() != 5 && !text.starts_with('@') {
            return Err(invalid("is neither a repeating interval nor a cron expression"));
        }
        let mut days_before_last = None;
        if is_quartz {
            if [DAY, WEEKDAY].iter().all(|field| !matches!(fields[*field].as_str(), "*" | "?")) {
                return Err(invalid("names both a day and a weekday, of which one must be `?`"));
            }
            days_before_last = fields[DAY]
                .strip_prefix("L-")
                .and_then(|days| days.parse().ok())
                .filter(|days| (0..=30).contains(days));
            if days_before_last.is_some() {
                fields[DAY] = "*".into();
            }
            if fields[WEEKDAY] == "L" {
                fields[WEEKDAY] = "SAT".into();
            }
            for (field, bounds) in fields.iter_mut().zip(BOUNDS) {
                let parts =
                    field.split(',').map(|part| unwrap_range(part, bounds).unwrap_or_else(|| part.into()));
                *field = parts.collect::<Vec<_>>().join(",");
            }
        }
        let parser = CronParser::builder()
            .alternative_weekdays(is_quartz)
            .sloppy_ranges(true)
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let cron = parser.parse(&fields.join(" ")).map_err(|error| {
            invalid(&format!("is not a cron expression ({})", error.to_string().trim_end_matches('.')))
        })?;
        Ok(Self { cron, days_before_last, zone })
    }

    pub(super) fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let mut from = Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(self.zone.clone());
        let mut inclusive = false;
        loop {
            let due = self.cron.find_next_occurrence(&from, inclusive).ok()?;
            if self.days_before_last.is_none_or(|days| due.day() + days == due.days_in_month()) {
                return Some(due.timestamp());
            }
            (from, inclusive) = (due.tomorrow().ok()?.start_of_day().ok()?, true);
        }
    }
}

/// Lists the values of a range that wraps around, such as the hours `22-2`, which croner refuses.
fn unwrap_range(part: &str, (min, max): (u8, u8)) -> Option<String> {
    let (range, step) = part.split_once('/').unwrap_or((part, "1"));
    let (from, to) = range.split_once('-')?;
    let value = |text: &str| {
        let month =
            MONTHS.iter().position(|month| *month == text).filter(|_| max == 12).map(|month| month as u8 + 1);
        month.or(text.parse().ok()).filter(|value| (min..=max).contains(value))
    };
    let (from, to, step) = (value(from)?, value(to)?, step.parse().ok().filter(|step| *step > 0)?);
    let values = (from..=max).chain(min..=to).step_by(step).map(|value| value.to_string());
    (from > to).then(|| values.collect::<Vec<_>>().join(","))
}
