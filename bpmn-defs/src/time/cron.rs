//! Quartz's and Spring's cron, which begin with seconds, and the five fields of Unix cron.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{TimeError, Weekdays};

const EXAMPLE: &str = "R/PT5M or 0 0 9 ? * MON-FRI (second, minute, hour, day, month, weekday)";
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
    /// `of_file` is the numbering of weekdays that the model's file shows, if any.
    pub(super) fn parse(text: &str, zone: TimeZone, of_file: Option<Weekdays>) -> Result<Self, TimeError> {
        let invalid = |fault: &str| TimeError::new(text, fault, EXAMPLE);
        let mut fields: Vec<String> = text.split_whitespace().map(str::to_ascii_uppercase).collect();
        let has_seconds = matches!(fields.len(), 6 | 7);
        if !has_seconds && fields.len() != 5 && !text.starts_with('@') {
            return Err(invalid("is neither a repeating interval nor a cron expression"));
        }
        let mut days_before_last = None;
        let mut weekdays = Weekdays::Spring;
        if has_seconds {
            weekdays = numbering(&fields).or(of_file).map_or_else(|| either(text, &fields[WEEKDAY]), Ok)?;
            if !matches!(fields[WEEKDAY].as_str(), "*" | "?")
                && let Some(names) = weekdays.spell_out(&fields[WEEKDAY])
            {
                fields[WEEKDAY] = names;
            }
            days_before_last = fields[DAY]
                .strip_prefix("L-")
                .and_then(|days| days.parse().ok())
                .filter(|days| (0..=30).contains(days));
            if days_before_last.is_some() {
                fields[DAY] = "*".into();
            }
            for (field, bounds) in fields.iter_mut().zip(BOUNDS) {
                let parts =
                    field.split(',').map(|part| unwrap_range(part, bounds).unwrap_or_else(|| part.into()));
                *field = parts.collect::<Vec<_>>().join(",");
            }
        }
        let parser = CronParser::builder()
            .alternative_weekdays(weekdays == Weekdays::Quartz)
            .dom_and_dow(has_seconds)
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

/// The numbering, if only one dialect accepts these fields. Quartz needs a `?` and has no weekday 0, and
/// Spring has no year.
fn numbering(fields: &[String]) -> Option<Weekdays> {
    let has_zero =
        fields[WEEKDAY].split([',', '-']).any(|day| day.split(['/', '#', 'L']).next() == Some("0"));
    let has_year = fields.len() > WEEKDAY + 1;
    match (fields[DAY] == "?" || fields[WEEKDAY] == "?", has_year) {
        _ if has_zero => Some(Weekdays::Spring),
        (false, false) => Some(Weekdays::Spring),
        (true, true) => Some(Weekdays::Quartz),
        _ => None,
    }
}

/// Any numbering will do for a field that means the same days in both.
fn either(text: &str, field: &str) -> Result<Weekdays, TimeError> {
    match (Weekdays::Spring.spell_out(field), Weekdays::Quartz.spell_out(field)) {
        (Some(spring), Some(quartz)) if spring != quartz => Err(TimeError::new(
            text,
            &format!(
                "means {spring} in Camunda 7.24, but {quartz} in earlier releases, Flowable and Activiti, \
                 and the file does not show which it is for"
            ),
            "0 0 9 ? * MON-FRI, with the names of the days",
        )),
        _ => Ok(Weekdays::Quartz),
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
