//! The text of attributes and elements as typed values. Each method reports its own faults.

use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;

use super::Reader;
use crate::expr::Expression;
use crate::fault::{clip, quote};
use crate::model::{Formula, MAX_NAME_CHARS, Name, Setting};
use crate::time::{self, RetryCycle, Schedule, TimeError, TimerKind, Weekdays};
use crate::xml::Item;

impl Reader<'_> {
    pub(super) fn required<'i>(&mut self, xml: &'i Item, name: &str) -> Option<&'i Item> {
        let attribute = xml.attribute(name);
        if attribute.is_none() {
            self.refuse(xml, format!("{} has no `{name}`", xml.label()), format!("Set its {name}."));
        }
        attribute
    }

    pub(super) fn unexpected(&mut self, item: &Item, expected: &str) {
        let message = format!("{} is {}, not {expected}", item.label(), quote(&item.text));
        self.refuse(item, message, "Correct the value.");
    }

    pub(super) fn choice<T: Copy>(&mut self, item: Option<&Item>, choices: &[(&str, T)]) -> Option<T> {
        let item = item?;
        let chosen = choices.iter().find(|(name, _)| item.text.eq_ignore_ascii_case(name));
        if chosen.is_none() {
            self.unexpected(item, &choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or "));
        }
        chosen.map(|&(_, value)| value)
    }

    pub(super) fn flag(&mut self, item: Option<&Item>, default: bool) -> bool {
        match item.map(|item| item.text.as_str()) {
            Some("1") => true,
            Some("0") => false,
            _ => self.choice(item, &[("true", true), ("false", false)]).unwrap_or(default),
        }
    }

    /// Text that becomes a key in the database or on the wire.
    pub(super) fn short(&mut self, item: &Item, text: &str) -> Arc<str> {
        if text.chars().nth(MAX_NAME_CHARS).is_some() {
            self.refuse(
                item,
                format!("{} is longer than {MAX_NAME_CHARS} characters", item.label()),
                "Shorten it.",
            );
        }
        // An overlong text is not kept, since every element that refers to it may copy it.
        text.chars().take(MAX_NAME_CHARS).collect::<String>().into()
    }

    pub(super) fn expression(&mut self, item: &Item) -> Option<Expression> {
        self.expression_in(item, &item.text)
    }

    pub(super) fn optional_expression(&mut self, item: Option<&Item>) -> Option<Expression> {
        self.expression(item?)
    }

    /// `text` is a part of the item's text.
    pub(super) fn expression_in(&mut self, item: &Item, text: &str) -> Option<Expression> {
        let parsed = Expression::parse(text).map_err(|error| {
            let message = format!("the expression {} is invalid: {}", quote(text), clip(&error.message, 300));
            self.refuse(item, message, sentence(&error.remedy));
        });
        parsed.ok().inspect(|expression| self.job_types.extend(expression.bean_calls()))
    }

    /// A name or a description, which may mention `${` without meaning an expression.
    pub(super) fn prose(&mut self, item: &Item) -> Expression {
        Expression::parse(&item.text).unwrap_or_else(|error| {
            let message = format!("{} is shown as written: {}", item.label(), clip(&error.message, 300));
            self.warn(item, message, "If it is meant to be evaluated, correct the expression.");
            Expression::literal(&item.text)
        })
    }

    pub(super) fn template(&mut self, item: &Item) -> Option<Formula> {
        let expression = self.expression(item)?;
        Some(expression.as_literal().map(Formula::constant).unwrap_or(Formula::Expression(expression)))
    }

    fn setting<T>(
        &mut self,
        item: &Item,
        fixed: impl FnOnce(&mut Self, &str) -> Option<T>,
    ) -> Option<Setting<T>> {
        let expression = self.expression(item)?;
        match expression.as_literal() {
            Some(text) => fixed(self, text).map(Setting::Fixed),
            None => Some(Setting::Computed(expression)),
        }
    }

    pub(super) fn name(&mut self, item: &Item) -> Name {
        self.setting(item, |reader, text| Some(reader.short(item, text))).unwrap_or_else(no_name)
    }

    pub(super) fn number<T: FromStr>(&mut self, item: &Item) -> Option<Setting<T>> {
        self.setting(item, |reader, _| reader.whole_number(item))
    }

    pub(super) fn whole_number<T: FromStr>(&mut self, item: &Item) -> Option<T> {
        item.text.parse().map_err(|_| self.unexpected(item, "a whole number within its range")).ok()
    }

    pub(super) fn retry_cycle(&mut self, item: &Item) -> Option<Setting<RetryCycle>> {
        self.setting(item, |reader, text| reader.timed(item, RetryCycle::parse(text)))
    }

    pub(super) fn days(&mut self, item: &Item) -> Option<u32> {
        self.timed(item, time::history_days(&item.text))
    }

    pub(super) fn time(&mut self, item: &Item, kind: TimerKind) -> Option<Expression> {
        self.checked_time(item, |text| Schedule::parse(kind, text, Some(Weekdays::Quartz)).map(drop))
    }

    /// How a cycle numbers weekdays. One whose written text leaves that in doubt is refused.
    pub(super) fn weekdays(&mut self, item: &Item, cycle: &Expression) -> Option<Weekdays> {
        // Try the computed parts as `1` and as `*`. If `*` removes the doubt, only a computed weekday is
        // unclear.
        let parse = |gap, weekdays| Schedule::parse(TimerKind::Cycle, &cycle.outline(gap), weekdays);
        let doubt =
            ["1", "*"].map(|gap| parse(gap, Some(Weekdays::Quartz)).map(|_| parse(gap, self.weekdays)));
        match doubt {
            [Ok(Err(error)), Ok(Err(_)) | Err(_)] if !self.is_stored => self.timed(item, Err(error)),
            _ => self.weekdays,
        }
    }

    pub(super) fn deadline(&mut self, item: &Item) -> Option<Expression> {
        self.checked_time(item, |text| time::due_date(text, Timestamp::UNIX_EPOCH).map(drop))
    }

    fn checked_time(
        &mut self,
        item: &Item,
        check: impl Fn(&str) -> Result<(), TimeError>,
    ) -> Option<Expression> {
        let expression = self.expression(item)?;
        self.timed(item, expression.as_literal().map_or(Ok(()), check))?;
        Some(expression)
    }

    fn timed<T>(&mut self, item: &Item, parsed: Result<T, TimeError>) -> Option<T> {
        let parsed = parsed.map_err(|error| {
            let message = format!("{} is invalid: {}", item.label(), clip(&error.to_string(), 400));
            self.refuse(item, message, "Correct it: docs/reference/expressions.md lists the time formats.");
        });
        parsed.ok()
    }
}

/// Stands in for a name that is at fault.
pub fn no_name() -> Name {
    Setting::Fixed("".into())
}

/// A clause with a capital and a full stop, like the other remedies.
fn sentence(clause: &str) -> String {
    let mut characters = clause.trim_end_matches('.').chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}
