//! Values, and the coercions between their types.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::error::{EvalError, Evaluated, fail};
use super::limits::check_size;
use super::number::{Number, type_of_text};
use super::view::{View, items};
use crate::{Json, ValueType, time};

/// The result of an expression. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Value(Form);

#[derive(Clone, Debug)]
enum Form {
    Null,
    Bool(bool),
    /// Shared with the variable that it came from, so what is only passed on stays as it was.
    Json(Json),
    Date(Box<ZonedDateTime>, ValueType),
}

impl Value {
    pub(super) const NULL: Self = Self(Form::Null);

    pub fn from_json(json: &Json) -> Self {
        Self(Form::Json(json.clone()))
    }

    /// Keeps the type. Dates become RFC 3339 text.
    pub fn to_json(&self) -> Json {
        match &self.0 {
            Form::Null => Json::null(),
            Form::Bool(_) => Json::from_valid(&self.text()),
            Form::Json(json) => json.clone(),
            Form::Date(_, value_type) => {
                Json::from(serde_json::Value::from(self.text())).with_type(value_type.clone())
            }
        }
    }

    pub fn is_null(&self) -> bool {
        match &self.0 {
            Form::Json(json) => json.as_str() == "null",
            form => matches!(form, Form::Null),
        }
    }

    /// Null is empty, a date is RFC 3339, and a list or a map is JSON.
    pub fn to_text(&self) -> String {
        self.text().into_owned()
    }

    /// The verdict of a condition: a boolean, or the text `true` or `false`.
    pub fn to_condition(&self) -> Result<bool, EvalError> {
        match self.view() {
            View::Bool(truth) => Ok(truth),
            View::Text(text) if text.eq_ignore_ascii_case("true") => Ok(true),
            View::Text(text) if text.eq_ignore_ascii_case("false") => Ok(false),
            _ => self.unexpected("true or false"),
        }
    }

    /// A whole number, or text that spells one.
    pub fn to_integer(&self) -> Result<i64, EvalError> {
        let whole = Number::parse(self.text().trim()).ok().and_then(|number| number.to_i64());
        whole.map_or_else(|| self.unexpected("a whole number of at most 64 bits"), Ok)
    }

    /// The items of a list.
    pub fn to_items(&self) -> Result<Vec<Json>, EvalError> {
        Ok(items(self.list()?).map(|item| self.holding(Some(item)).to_json()).collect())
    }

    /// Users or groups: the items of a list, or text split at commas. Null names nobody.
    pub fn to_names(&self) -> Vec<String> {
        let mut names: Vec<String> = match self.view() {
            View::List(json) => items(json).map(|item| View::of(item).into_text().trim().into()).collect(),
            other => other.into_text().split(',').map(|name| name.trim().into()).collect(),
        };
        names.retain(|name| !name.is_empty());
        names
    }

    pub(super) fn value_type(&self) -> ValueType {
        match &self.0 {
            Form::Json(json) => json.value_type().clone(),
            Form::Date(_, value_type) => value_type.clone(),
            Form::Null | Form::Bool(_) => ValueType::Plain,
        }
    }

    pub(super) fn with_type(&self, value_type: ValueType) -> Self {
        if self.value_type() == value_type {
            self.clone()
        } else {
            Self(Form::Json(self.to_json().with_type(value_type)))
        }
    }

    /// A member of this list or map, or null.
    pub(super) fn holding(&self, member: Option<&str>) -> Self {
        member.map_or(Self::NULL, |json| Self::from_part(json).with_type(self.value_type().of_member(json)))
    }

    /// A `java.util.Date`, unlike the Joda date that `from` gives.
    pub(super) fn from_java_date(date: ZonedDateTime) -> Self {
        Self(Form::Date(Box::new(date), ValueType::Date))
    }

    pub(super) fn is_date(&self) -> bool {
        self.value_type().is_date() && !self.is_null()
    }

    /// The type that it has in arithmetic: Long or Double.
    pub(super) fn number_type(&self) -> ValueType {
        if self.value_type() == ValueType::Double { ValueType::Double } else { type_of_text(&self.text()) }
    }

    /// A piece of valid JSON.
    pub(super) fn from_part(json: &str) -> Self {
        Self(Form::Json(Json::from_valid(json)))
    }

    pub(super) fn from_text(text: &str) -> Evaluated {
        check_size(text.len())?;
        Ok(Self::from_json(&serde_json::Value::from(text).into()))
    }

    pub(super) fn from_integer(integer: impl ToString) -> Self {
        Self::from_part(&integer.to_string())
    }

    /// A list of these pieces of JSON.
    pub(super) fn from_items(items: impl IntoIterator<Item = impl AsRef<str>>) -> Evaluated {
        Self::enclose('[', items, ']')
    }

    pub(super) fn from_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Evaluated {
        Self::from_items(texts.into_iter().map(|text| serde_json::Value::from(text.as_ref()).to_string()))
    }

    /// A map from each key to a piece of JSON.
    pub(super) fn from_entries(
        entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Evaluated {
        let entries = entries
            .into_iter()
            .map(|(key, json)| format!("{}:{}", serde_json::Value::from(key.as_ref()), json.as_ref()));
        Self::enclose('{', entries, '}')
    }

    fn enclose(open: char, parts: impl IntoIterator<Item = impl AsRef<str>>, close: char) -> Evaluated {
        let mut json = String::from(open);
        for part in parts {
            check_size(json.len() + part.as_ref().len())?;
            if json.len() > 1 {
                json.push(',');
            }
            json.push_str(part.as_ref());
        }
        json.push(close);
        Ok(Self::from_part(&json))
    }

    pub(super) fn view(&self) -> View<'_> {
        match &self.0 {
            Form::Null => View::Null,
            Form::Bool(truth) => View::Bool(*truth),
            Form::Json(json) => View::of(json.as_str()),
            Form::Date(date, _) => View::Date(date),
        }
    }

    /// The length of its JSON, roughly.
    pub(super) fn bytes(&self) -> usize {
        match &self.0 {
            Form::Json(json) => json.as_str().len(),
            _ => 0,
        }
    }

    pub(super) fn text(&self) -> Cow<'_, str> {
        self.view().into_text()
    }

    /// As an operand of `&&`, `||`, `!` and `?`, where any text but `true` is false.
    pub(super) fn truth(&self) -> Evaluated<bool> {
        match self.view() {
            View::Null => Ok(false),
            View::Text(text) => Ok(text.eq_ignore_ascii_case("true")),
            _ => self.to_condition(),
        }
    }

    pub(super) fn number(&self) -> Evaluated<Number> {
        match self.view() {
            View::Null => Ok(Number::from(0)),
            View::Text(text) if text.is_empty() => Ok(Number::from(0)),
            View::Text(text) => Number::parse(text.trim()),
            View::Number(json) => Number::parse(json),
            _ => self.unexpected("a number"),
        }
    }

    /// A date, ISO 8601 text, or milliseconds since 1970.
    pub(super) fn date(&self) -> Evaluated<ZonedDateTime> {
        match self.view() {
            View::Date(date) => Ok(date.clone()),
            View::Text(text) => Ok(time::parse_date(&text)?),
            View::Number(_) => Timestamp::from_millisecond(self.to_integer()?)
                .map_or_else(|_| self.unexpected("a date"), |time| Ok(time.to_zoned_datetime(TimeZone::UTC))),
            _ => self.unexpected("a date"),
        }
    }

    pub(super) fn list(&self) -> Evaluated<&str> {
        match self.view() {
            View::List(json) => Ok(json),
            _ => self.unexpected("a list"),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        match self.view() {
            View::Null => true,
            View::Text(text) => text.is_empty(),
            View::List(json) | View::Map(json) => items(json).next().is_none(),
            View::Bool(_) | View::Number(_) | View::Date(_) => false,
        }
    }

    pub(super) fn unexpected<T>(&self, expected: &str) -> Evaluated<T> {
        fail(format!("expected {expected}, found {}", self.view().describe()))
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self(Form::Bool(truth))
    }
}

impl From<ZonedDateTime> for Value {
    fn from(date: ZonedDateTime) -> Self {
        Self(Form::Date(Box::new(date), ValueType::JodaDate))
    }
}

impl From<Option<Json>> for Value {
    fn from(json: Option<Json>) -> Self {
        Self(json.map_or(Form::Null, Form::Json))
    }
}
