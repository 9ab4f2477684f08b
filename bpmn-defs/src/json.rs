//! Variable values, kept as the JSON text that they arrived in.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// Variables by name.
pub type Variables = BTreeMap<String, Json>;

/// They open a label. No JSON text holds them, so a value without one costs a look at its first byte.
const LABEL: char = '\u{1}';
const TRANSIENT: char = '\u{2}';

/// The text of one JSON value. It is parsed only where an expression reads it, so numbers come
/// back digit for digit and a step pays nothing for values that it only carries.
///
/// A value may have a label, which says what type its sender declared. The label is stored and copied
/// with the value, and is no part of its JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(Arc<str>);

impl Json {
    pub fn null() -> Self {
        Self("null".into())
    }

    /// Fails for values that JSON can't hold, such as a map whose keys aren't text.
    pub fn from_value(value: &impl Serialize) -> serde_json::Result<Self> {
        serde_json::to_string(value).map(|text| Self(text.into()))
    }

    /// The caller knows that `text` is one JSON value with no white space around it.
    pub(crate) fn from_valid(text: &str) -> Self {
        Self(text.into())
    }

    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    pub fn as_str(&self) -> &str {
        self.label_and_text().1
    }

    pub fn label(&self) -> Option<&str> {
        Some(self.label_and_text().0).filter(|label| !label.is_empty())
    }

    /// The label must hold no control characters. An empty one is none.
    pub fn labelled(&self, label: &str) -> Self {
        if label.is_empty() {
            return if self.0.starts_with([LABEL, TRANSIENT]) {
                Self::from_valid(self.as_str())
            } else {
                self.clone()
            };
        }
        Self(format!("{LABEL}{label}{LABEL}{}", self.as_str()).into())
    }

    /// The value for a variable that lasts only until its instance next waits.
    pub fn transient(&self) -> Self {
        let (label, text) = self.label_and_text();
        Self(format!("{TRANSIENT}{label}{LABEL}{text}").into())
    }

    /// The value that [`Self::transient`] was given, if this is its result.
    pub fn within_transient(&self) -> Option<Self> {
        self.0.starts_with(TRANSIENT).then(|| self.labelled(self.label_and_text().0))
    }

    fn label_and_text(&self) -> (&str, &str) {
        match self.0.as_bytes().first() {
            Some(&first) if first <= TRANSIENT as u8 => self.0[1..].split_once(LABEL).unwrap_or_default(),
            _ => ("", &self.0),
        }
    }
}

impl AsRef<str> for Json {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl From<serde_json::Value> for Json {
    fn from(value: serde_json::Value) -> Self {
        Self(value.to_string().into())
    }
}

/// The value itself in JSON, and its text in binary formats, which have no exact numbers.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            let raw: &RawValue = self.parse().map_err(serde::ser::Error::custom)?;
            raw.serialize(serializer)
        } else {
            serializer.serialize_str(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Box::<RawValue>::deserialize(deserializer).map(|raw| Self(raw.get().into()))
        } else {
            Arc::<str>::deserialize(deserializer).map(Self)
        }
    }
}
