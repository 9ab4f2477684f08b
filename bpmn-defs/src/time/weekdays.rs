//! The weekday field of a cron expression with seconds, whose numbers differ between engines.

use std::collections::BTreeSet;

const NAMES: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/// How an engine numbers the days of the week.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weekdays {
    /// 1 is Sunday, as in Activiti, Flowable, and Camunda up to 7.23.
    Quartz,
    /// 1 is Monday, and 0 and 7 are Sunday, as in Camunda from 7.24.
    Spring,
}

impl Weekdays {
    /// The field as a list of names, such as `MON,FRI#2`. `None` if it is not valid in this numbering.
    pub(super) fn spell_out(self, field: &str) -> Option<String> {
        let mut days = BTreeSet::new();
        for part in field.split(',') {
            // By itself, `L` is the day with the last number.
            let part = if part == "L" { "7" } else { part };
            let (range, occurrence) = part.split_at(part.find(['#', 'L']).unwrap_or(part.len()));
            // Sorted from Monday, as people list them.
            days.extend(self.days(range)?.map(|day| ((day + 6) % 7, occurrence)));
        }
        let names = days.iter().map(|(day, occurrence)| format!("{}{occurrence}", NAMES[(day + 1) % 7]));
        Some(names.collect::<Vec<_>>().join(","))
    }

    /// Counted from 0 for Sunday, and on past 6 where a range runs into the next week.
    fn days(self, part: &str) -> Option<impl Iterator<Item = usize>> {
        let (range, step) = part.split_once('/').map_or((part, None), |(range, step)| (range, Some(step)));
        let last = if self == Self::Quartz { 6 } else { 7 };
        let (from, to) = match range.split_once('-') {
            _ if matches!(range, "*" | "?") => (0, last),
            Some((from, to)) => (self.day(from)?, self.day(to)?),
            None => self.day(range).map(|day| (day, if step.is_some() { last } else { day }))?,
        };
        let step = step.map_or(Some(1), |step| step.parse().ok().filter(|step| *step > 0))?;
        Some((from..=if to < from { to + 7 } else { to }).step_by(step))
    }

    fn day(self, text: &str) -> Option<usize> {
        let number = || text.parse::<usize>().ok().filter(|number| *number <= 7);
        let named = NAMES.iter().position(|name| *name == text);
        named.or_else(|| number()?.checked_sub(usize::from(self == Self::Quartz)))
    }
}
