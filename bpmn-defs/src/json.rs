//! Variable values, kept as the JSON text that they arrived in.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::ValueType;

/// Variables by name.
pub type Variables = BTreeMap<String, Json>;

/// The text of one JSON value. It is parsed only where an expression reads it, so numbers come
/// back digit for digit and a step pays nothing for values that it only carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json {
    text: Arc<str>,
    value_type: ValueType,
    is_transient: bool,
}

impl Json {
    pub fn null() -> Self {
        Self::from_valid("null")
    }

    /// Fails for values that JSON can't hold, such as a map whose keys aren't text.
    pub fn from_value(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_string(value).map(|text| Self::from_valid(&text))
    }

    /// The caller knows that `text` is one JSON value with no white space around it.
    pub(crate) fn from_valid(text: &str) -> Self {
        Self { text: text.into(), value_type: ValueType::Plain, is_transient: false }
    }

    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The type is stored and copied with the value, but is no part of its JSON.
    pub fn value_type(&self) -> &ValueType {
        &self.value_type
    }

    pub fn with_type(&self, value_type: ValueType) -> Self {
        Self { text: self.text.clone(), value_type, is_transient: false }
    }

    /// A variable that is set to a transient value lasts only until its instance next waits.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }

    pub fn with_transient(self, is_transient: bool) -> Self {
        Self { is_transient, ..self }
    }

    /// The stored form of a plain value is its JSON. Any other is U+0001 (U+0002 if it is transient),
    /// its type, U+0001 and its JSON. JSON text never holds those characters.
    fn to_stored(&self) -> Cow<'_, str> {
        match (self.is_transient, &self.value_type) {
            (false, ValueType::Plain) => self.as_str().into(),
            (false, value_type) => format!("\u{1}{value_type}\u{1}{}", self.text).into(),
            (true, value_type) => format!("\u{2}{value_type}\u{1}{}", self.text).into(),
        }
    }

    /// A type that only a later release knows is read as plain JSON.
    fn from_stored(stored: &str) -> Self {
        let typed = stored.strip_prefix(['\u{1}', '\u{2}']).and_then(|rest| rest.split_once('\u{1}'));
        let Some((name, text)) = typed else { return Self::from_valid(stored) };
        let value_type = ValueType::parse(name).unwrap_or_default();
        Self { text: text.into(), value_type, is_transient: stored.starts_with('\u{2}') }
    }
}

impl AsRef<str> for Json {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self::from_valid(&value.to_string())
    }
}

/// The value itself in JSON, and its text in binary formats, which have no exact numbers.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            let raw: &RawValue = self.parse().map_err(serde::ser::Error::custom)?;
            raw.serialize(serializer)
        } else {
            serializer.serialize_str(&self.to_stored())
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Box::<RawValue>::deserialize(deserializer).map(|raw| Self::from_valid(raw.get()))
        } else {
            String::deserialize(deserializer).map(|stored| Self::from_stored(&stored))
        }
    }
}
