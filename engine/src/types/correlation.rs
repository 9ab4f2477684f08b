//! Messages, and the index entries by which one finds an instance through its variables.

use bpmn_defs::{Json, Variables};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Longer values are documents, not identifiers, and would bloat the index.
pub const MAX_CORRELATION_BYTES: usize = 512;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub variables: Variables,
    /// For the scope of the event that receives it.
    pub locals: Variables,
    /// For the scope that it starts or leads into, such as an event subprocess.
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub triggered: Variables,
    pub envelope: Envelope,
}

/// What the store needs to hold a message again, if a suspended instance has taken it and can't use it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub name: String,
    pub keys: Vec<String>,
    pub expires_at: Timestamp,
}

/// What changed about an instance's wait for messages.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Listening {
    #[default]
    Unchanged,
    /// A message subscription opened, or these keys changed while one was open: the
    /// [`correlation_key`] of each process variable that has one.
    Keys(Vec<String>),
    /// The last message subscription closed.
    Ended,
}

/// Equal for equal values however they are spelled. Only short text, numbers and booleans have one.
pub fn correlation_key(name: &str, value: &Json) -> Option<String> {
    if name.len() + value.as_str().len() > MAX_CORRELATION_BYTES || value.as_str().starts_with(['{', '[']) {
        return None;
    }
    let spelled = match value.parse::<Value>().ok()? {
        Value::Number(number) => without_trailing_zeros(number.as_str()).to_owned(),
        Value::Null => return None,
        other => other.to_string(),
    };
    Some(format!("{}={spelled}", Value::from(name)))
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') && !number.contains(['e', 'E']) {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(json: &str) -> Option<String> {
        correlation_key("order", &serde_json::from_str(json).unwrap())
    }

    #[test]
    fn spelling_does_not_matter_but_type_does() {
        assert_eq!(key("100"), key("100.00"));
        assert_eq!(key(r#""é""#), key(r#""\u00e9""#));
        assert_ne!(key("100"), key("1"));
        assert_ne!(key("100"), key(r#""100""#));
    }

    #[test]
    fn only_short_scalars_have_keys() {
        for json in ["null", "[1]", "{}", &format!("\"{}\"", "x".repeat(600))] {
            assert_eq!(key(json), None);
        }
    }
}
