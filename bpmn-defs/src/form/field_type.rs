//! Gives a value the type of its field, as Camunda 7 does when a form is submitted.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use serde_json::json;

use crate::expr::Value;
use crate::fault::quote;
use crate::model::FormField;
use crate::{Json, ValueType, time};

/// Of Camunda 7, Activiti and Flowable alike.
const DEFAULT_DATE_PATTERN: &str = "dd/MM/yyyy";

impl FormField {
    /// The value in the field's type, or else what was expected. A custom type takes any value.
    pub fn convert(&self, value: &Json) -> Result<Json, String> {
        let text = scalar_text(value);
        let typed = |value_type, expected: &str, read: &dyn Fn(&str) -> Option<Json>| {
            let converted = match text.as_deref().map(str::trim) {
                Some("") => Some(Json::null()),
                text => text.and_then(read),
            };
            converted.map(|value| value.with_type(value_type)).ok_or_else(|| expected.to_owned())
        };
        match self.field_type.to_ascii_lowercase().as_str() {
            "long" => typed(ValueType::Long, "a whole number of at most 64 bits", &whole::<i64>),
            "integer" => typed(ValueType::Integer, "a whole number of at most 32 bits", &whole::<i32>),
            "short" => typed(ValueType::Short, "a whole number of at most 16 bits", &whole::<i16>),
            "double" => typed(ValueType::Double, "a number", &decimal),
            "boolean" => typed(ValueType::Boolean, "true or false", &boolean),
            "date" => {
                let expected = format!("a date such as 2030-01-31, or as {}", quote(self.date_pattern()));
                typed(ValueType::Date, &expected, &|text| Some(json!(self.iso_date(text)?).into()))
            }
            "string" | "enum" if value.as_str() == "null" => Ok(value.with_type(ValueType::String)),
            "string" => text.map(|text| json!(text).into()).ok_or_else(|| "text".to_owned()),
            "enum" => self.choice(text),
            _ => Ok(value.clone()),
        }
    }

    /// The model's own value stays as it is if it doesn't fit.
    pub fn typed_default(&self, default: &Json) -> Json {
        self.convert(default).unwrap_or_else(|_| default.clone())
    }

    /// Converts a plain value only if nothing is lost, so a number doesn't become text, nor text null.
    pub(super) fn convert_undeclared(&self, value: &Json) -> Option<Json> {
        let is_null = |value: &Json| value.as_str() == "null";
        let is_undeclared = *value.value_type() == ValueType::Plain && !value.is_transient();
        let typed = is_undeclared.then(|| self.convert(value).ok()).flatten()?;
        (*typed.value_type() != ValueType::Plain && is_null(&typed) == is_null(value)).then_some(typed)
    }

    fn choice(&self, text: Option<String>) -> Result<Json, String> {
        match text {
            Some(id) if self.values.iter().any(|choice| choice.id == id) => Ok(json!(id).into()),
            // What a list of choices sends when none is chosen.
            Some(id) if id.is_empty() => Ok(Json::null().with_type(ValueType::String)),
            _ => {
                let ids = self.values.iter().take(20).map(|choice| quote(&choice.id));
                Err(format!("one of the field's values: {}", Vec::from_iter(ids).join(", ")))
            }
        }
    }

    fn date_pattern(&self) -> &str {
        self.properties.get("datePattern").map_or(DEFAULT_DATE_PATTERN, String::as_str)
    }

    /// The field's own pattern comes first, since one such as `yyyy-dd-MM` also reads as ISO 8601.
    fn iso_date(&self, text: &str) -> Option<String> {
        let format = time::strftime_format(self.date_pattern()).ok();
        let by_pattern = format.and_then(|format| iso_text(&BrokenDownTime::parse(format, text).ok()?));
        by_pattern.or_else(|| {
            let moment = time::parse_date(text).ok()?.timestamp();
            let is_day = text.parse::<Date>().is_ok_and(|day| day.to_string() == text);
            Some(if is_day { text.to_owned() } else { moment.to_string() })
        })
    }
}

/// To the millisecond, which is all that Camunda's protocol shows. A day is its midnight in UTC.
pub fn is_same_date(one: &str, other: &str) -> bool {
    let moment = |text| time::parse_date(text).ok().map(|date| date.timestamp().as_millisecond());
    moment(one).is_some_and(|time| Some(time) == moment(other))
}

/// A day stays a day, and a time without an offset is in UTC.
fn iso_text(parsed: &BrokenDownTime) -> Option<String> {
    if parsed.hour().is_none() {
        return Some(parsed.to_date().ok()?.to_string());
    }
    let offset = parsed.offset().unwrap_or(Offset::UTC);
    Some(offset.to_timestamp(parsed.to_datetime().ok()?).ok()?.to_string())
}

/// Empty for null, and `None` for a list or a map.
pub(super) fn scalar_text(value: &Json) -> Option<String> {
    match value.as_str().as_bytes().first()? {
        b'[' | b'{' => None,
        b'"' => value.parse().ok(),
        b'n' => Some(String::new()),
        _ => Some(value.as_str().to_owned()),
    }
}

fn whole<T: TryFrom<i64>>(text: &str) -> Option<Json> {
    let number = Value::from_json(&json!(text).into()).to_integer().ok()?;
    T::try_from(number).ok().map(|_| json!(number).into())
}

/// A number that is JSON already keeps its digits.
fn decimal(text: &str) -> Option<Json> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    Some(serde_json::from_str(text).unwrap_or_else(|_| json!(number).into()))
}

fn boolean(text: &str) -> Option<Json> {
    Some(json!(text.to_ascii_lowercase().parse::<bool>().ok()?).into())
}
