//! The methods of Joda's `DateTime`, of `java.util.Date` and of `java.time`.

use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};

use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::{EvalError, Evaluated, fail};
use crate::time;

pub(super) fn call(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let date = || receiver.date();
    let shift = method
        .strip_prefix("plus")
        .map(|unit| (1, unit))
        .or(method.strip_prefix("minus").map(|unit| (-1, unit)));
    Ok(Some(match (method, arguments) {
        (_, [amount])
            if let Some((sign, unit)) = shift
                && let Some(span) = span(unit, amount)? =>
        {
            date()?.checked_add(span * sign).map_err(out_of_range)?.into()
        }
        (_, []) if let Some(get) = java_date_getter(method, receiver) => {
            Value::from_integer(get(&date()?.with_time_zone(TimeZone::UTC)))
        }
        (_, []) if let Some(field) = method.strip_prefix("get").and_then(Field::named) => {
            Value::from_integer(field.get(&date()?))
        }
        (_, [value]) if let Some(field) = method.strip_prefix("with").and_then(Field::named) => {
            field.set(&date()?, value)?.into()
        }
        ("withDate", [year, month, day]) => {
            let day =
                jiff::civil::Date::new(narrow(year)?, narrow(month)?, narrow(day)?).map_err(out_of_range)?;
            date()?.with().date(day).build().map_err(out_of_range)?.into()
        }
        ("withTime", [hour, minute, second, millisecond]) => {
            let time =
                date()?.with().hour(narrow(hour)?).minute(narrow(minute)?).second(narrow(second)?).build();
            Field::Millisecond.set(&time.map_err(out_of_range)?, millisecond)?.into()
        }
        ("withTimeAtStartOfDay", []) => date()?.start_of_day().map_err(out_of_range)?.into(),
        ("withZone" | "atZone", [zone]) => date()?.with_time_zone(time::zone(&zone.text())?).into(),
        ("getMillis" | "getTime" | "toEpochMilli", []) => {
            Value::from_integer(date()?.timestamp().as_millisecond()).with_type(ValueType::Long)
        }
        ("getEpochSecond", []) => {
            Value::from_integer(date()?.timestamp().as_second()).with_type(ValueType::Long)
        }
        ("isBefore" | "before", [other]) => (date()? < other.date()?).into(),
        ("isAfter" | "after", [other]) => (date()? > other.date()?).into(),
        ("isEqual", [other]) => (date()? == other.date()?).into(),
        ("toDate", []) => Value::from_java_date(date()?),
        ("toDateTime" | "toInstant", []) => date()?.into(),
        ("parse" | "withMillis", [other]) => other.date()?.into(),
        ("toLocalDate", []) => Value::from_text(&date()?.date().to_string())?,
        ("toLocalTime", []) => Value::from_text(&format!("{:.3}", date()?.time()))?,
        ("toString" | "format", [pattern]) => Value::from_text(&format(&date()?, &pattern.text())?)?,
        _ => return Ok(None),
    }))
}

/// `java.util.Date` counts years from 1900, months from 0, and weekdays from 0 for Sunday.
fn java_date_getter(method: &str, receiver: &Value) -> Option<fn(&ZonedDateTime) -> i16> {
    Some(match method {
        // Joda has this name too.
        "getYear" if receiver.value_type() == ValueType::Date => |date| date.year() - 1900,
        "getMonth" => |date| (date.month() - 1).into(),
        "getDate" => |date| date.day().into(),
        "getDay" => |date| date.weekday().to_sunday_zero_offset().into(),
        "getHours" => |date| date.hour().into(),
        "getMinutes" => |date| date.minute().into(),
        "getSeconds" => |date| date.second().into(),
        "getTimezoneOffset" => |_| 0,
        _ => return None,
    })
}

fn out_of_range(error: jiff::Error) -> EvalError {
    EvalError::Failed(format!("there is no such date: {error}"))
}

fn narrow<T: TryFrom<i64>>(value: &Value) -> Evaluated<T> {
    value.to_integer()?.try_into().or_else(|_| value.unexpected("a part of a date"))
}

/// With no unit, the amount is milliseconds or an ISO duration.
fn span(unit: &str, amount: &Value) -> Evaluated<Option<Span>> {
    let build: fn(Span, i64) -> Result<Span, jiff::Error> = match unit {
        "" if amount.to_integer().is_err() => return Ok(Some(time::parse_duration(&amount.text())?)),
        "Years" => Span::try_years,
        "Months" => Span::try_months,
        "Weeks" => Span::try_weeks,
        "Days" => Span::try_days,
        "Hours" => Span::try_hours,
        "Minutes" => Span::try_minutes,
        "Seconds" => Span::try_seconds,
        "Millis" | "" => Span::try_milliseconds,
        _ => return Ok(None),
    };
    build(Span::new(), amount.to_integer()?).map(Some).map_err(out_of_range)
}

#[derive(Clone, Copy)]
enum Field {
    Year,
    Month,
    Week,
    DayOfYear,
    Day,
    Weekday,
    Hour,
    Minute,
    Second,
    Millisecond,
}

impl Field {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Year" => Self::Year,
            "MonthOfYear" | "MonthValue" => Self::Month,
            "WeekOfWeekyear" => Self::Week,
            "DayOfYear" => Self::DayOfYear,
            "DayOfMonth" => Self::Day,
            "DayOfWeek" => Self::Weekday,
            "HourOfDay" | "Hour" => Self::Hour,
            "MinuteOfHour" | "Minute" => Self::Minute,
            "SecondOfMinute" | "Second" => Self::Second,
            "MillisOfSecond" => Self::Millisecond,
            _ => return None,
        })
    }

    fn get(self, date: &ZonedDateTime) -> i16 {
        match self {
            Self::Year => date.year(),
            Self::Month => date.month().into(),
            Self::Week => date.date().iso_week_date().week().into(),
            Self::DayOfYear => date.day_of_year(),
            Self::Day => date.day().into(),
            Self::Weekday => date.weekday().to_monday_one_offset().into(),
            Self::Hour => date.hour().into(),
            Self::Minute => date.minute().into(),
            Self::Second => date.second().into(),
            Self::Millisecond => date.millisecond(),
        }
    }

    fn set(self, date: &ZonedDateTime, value: &Value) -> Evaluated<ZonedDateTime> {
        let new: i16 = narrow(value)?;
        // Adding, unlike setting, moves the 31st to the end of a shorter month, as Joda does.
        let add = |unit: fn(Span, i64) -> Result<Span, jiff::Error>| {
            date.checked_add(unit(Span::new(), i64::from(new) - i64::from(self.get(date)))?)
        };
        let changed = match (self, new) {
            (Self::Year, _) => add(Span::try_years),
            (Self::Month, 1..=12) => add(Span::try_months),
            (Self::Week, 1..=53) => add(Span::try_weeks),
            (Self::Weekday, 1..=7) => add(Span::try_days),
            (Self::Month | Self::Week | Self::Weekday, _) => return value.unexpected("a part of a date"),
            (Self::DayOfYear, _) => date.with().day_of_year(new).build(),
            (Self::Day, _) => date.with().day(narrow(value)?).build(),
            (Self::Hour, _) => date.with().hour(narrow(value)?).build(),
            (Self::Minute, _) => date.with().minute(narrow(value)?).build(),
            (Self::Second, _) => date.with().second(narrow(value)?).build(),
            (Self::Millisecond, _) => date.with().millisecond(new).build(),
        };
        changed.map_err(out_of_range)
    }
}

/// Prints by a Joda pattern such as `yyyy-MM-dd'T'HH:mm`.
fn format(date: &ZonedDateTime, pattern: &str) -> Evaluated<String> {
    let format = time::strftime_format(pattern).or_else(fail)?;
    jiff::fmt::strtime::format(format, date).map_err(out_of_range)
}
