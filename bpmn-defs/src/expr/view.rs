//! A look at a value that neither copies nor parses more of its JSON than is asked for.

use std::borrow::Cow;
use std::fmt::{self, Write};

use jiff::ZonedDateTime;
use serde::Deserializer;
use serde::de::Visitor;

use super::error::{Evaluated, fail};
use super::limits::MAX_DEPTH;
use crate::fault::quote;

/// Numbers, lists and maps hold their JSON text.
pub(super) enum View<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    Text(Cow<'a, str>),
    List(&'a str),
    Map(&'a str),
    Date(&'a ZonedDateTime),
}

impl<'a> View<'a> {
    pub(super) fn of(json: &'a str) -> Self {
        match json.as_bytes().first() {
            None | Some(b'n') => Self::Null,
            Some(b't') => Self::Bool(true),
            Some(b'f') => Self::Bool(false),
            Some(b'"') => Self::Text(unquote(json)),
            Some(b'[') => Self::List(json),
            Some(b'{') => Self::Map(json),
            Some(_) => Self::Number(json),
        }
    }

    pub(super) fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Null => "".into(),
            Self::Bool(truth) => if truth { "true" } else { "false" }.into(),
            Self::Number(json) | Self::List(json) | Self::Map(json) => json.into(),
            Self::Text(text) => text,
            Self::Date(date) => crate::time::print_date(date).into(),
        }
    }

    /// For messages: "the number `5`".
    pub(super) fn describe(self) -> String {
        let kind = match self {
            Self::Null => return "null".into(),
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Text(_) => "text",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Date(_) => "date",
        };
        format!("the {kind} {}", quote(&self.into_text()))
    }

    /// Text that is the same exactly for values that are equal without coercion.
    pub(super) fn identity(self) -> Evaluated<String> {
        let mut identity = String::new();
        self.write_identity(&mut identity, 0)?;
        Ok(identity)
    }

    pub(super) fn write_identity(self, out: &mut String, depth: usize) -> Evaluated<()> {
        if depth > MAX_DEPTH {
            return fail(format!("values nested more than {MAX_DEPTH} deep can't be compared"));
        }
        match self {
            Self::Null => out.push('n'),
            Self::Bool(truth) => out.push(if truth { 't' } else { 'f' }),
            Self::Number(json) => write_number_identity(json, out),
            Self::Text(_) | Self::Date(_) => {
                let text = self.into_text();
                let _ = write!(out, "'{}:{text}", text.len());
            }
            Self::List(json) => {
                out.push('[');
                items(json).try_for_each(|item| View::of(item).write_identity(out, depth + 1))?;
                out.push(']');
            }
            Self::Map(json) => {
                out.push('{');
                for (key, value) in entries(json).collect::<std::collections::BTreeMap<_, _>>() {
                    View::Text(key).write_identity(out, depth)?;
                    View::of(value).write_identity(out, depth + 1)?;
                }
                out.push('}');
            }
        }
        Ok(())
    }
}

/// The significant digits and their exponent, so that `1.0`, `1` and `10e-1` are alike.
fn write_number_identity(json: &str, out: &mut String) {
    let (mantissa, exponent) = json.split_once(['e', 'E']).unwrap_or((json, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    out.push('#');
    let start = out.len();
    out.extend(whole.chars().chain(fraction.chars()).skip_while(|digit| matches!(digit, '-' | '0')));
    let zeros = out[start..].bytes().rev().take_while(|digit| *digit == b'0').count();
    out.truncate(out.len() - zeros);
    if out.len() > start {
        let exponent =
            exponent.parse().unwrap_or(i64::MAX).saturating_add(zeros as i64 - fraction.len() as i64);
        let _ = write!(out, "{}{exponent}", if whole.starts_with('-') { 'N' } else { 'P' });
    }
    out.push(';');
}

/// The JSON of each item of a list, or of each key and value of a map in turn.
pub(super) fn items(json: &str) -> impl Iterator<Item = &str> {
    let mut rest = inside(json).trim_ascii();
    std::iter::from_fn(move || {
        let (item, after) = rest.split_at(item_length(rest));
        rest = after.get(1..).unwrap_or_default();
        (!item.is_empty()).then(|| item.trim_ascii())
    })
}

pub(super) fn entries(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let mut parts = items(json);
    std::iter::from_fn(move || Some((unquote(parts.next()?), parts.next()?)))
}

/// The items of a list, or the values of a map.
pub(super) fn members(json: &str) -> Box<dyn Iterator<Item = &str> + '_> {
    match json.as_bytes().first() {
        Some(b'[') => Box::new(items(json)),
        Some(b'{') => Box::new(items(json).skip(1).step_by(2)),
        _ => Box::new(std::iter::empty()),
    }
}

/// Of repeated keys the last one counts, as in JavaScript.
pub(super) fn entry<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    entries(json).filter(|(name, _)| name == key).last().map(|(_, value)| value)
}

fn item_length(json: &str) -> usize {
    let (mut depth, mut in_text, mut escaped) = (0_isize, false, false);
    for (place, byte) in json.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_text = !in_text,
            _ if in_text => {}
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b',' | b':' if depth == 0 => return place,
            _ => {}
        }
    }
    json.len()
}

fn inside(json: &str) -> &str {
    json.get(1..json.len().saturating_sub(1)).unwrap_or_default()
}

pub(super) fn unquote(json: &str) -> Cow<'_, str> {
    if !json.contains('\\') {
        return inside(json).into();
    }
    serde_json::Deserializer::from_str(json).deserialize_bytes(LossyText).unwrap_or_default().into()
}

/// JSON allows half of a surrogate pair, which a Rust string can't hold.
struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
