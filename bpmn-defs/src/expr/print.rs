//! A value as text: in a template, from `toString()`, and when a script joins it to text.

use std::borrow::Cow;

use super::Value;
use super::lexer::quoted_length;
use super::view::{View, unquote};
use crate::ValueType;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// `{"a":[1,"x"]}`
    Json,
    /// `[{"a":1}, "x"]`
    ListOfJson,
    /// `{a=[1, x]}`
    Java,
}

impl Value {
    /// What Java's `toString` gives, except that dates are RFC 3339 and beans are JSON.
    pub(super) fn printed(&self) -> Cow<'_, str> {
        let style = match (self.value_type(), self.view()) {
            (ValueType::Spin | ValueType::Jackson, _) => Style::Json,
            (ValueType::SpinList | ValueType::JacksonList, _) => Style::ListOfJson,
            (own, View::List(_) | View::Map(_)) if own.is_java_collection() => Style::Java,
            (_, View::List(_) | View::Map(_)) => Style::Json,
            (_, scalar) => return scalar.into_text(),
        };
        restyle(self.to_json().as_str(), style).into()
    }
}

fn restyle(json: &str, style: Style) -> String {
    let (mut text, mut rest, mut depth) = (String::with_capacity(json.len()), json, 0);
    while let Some(first) = rest.chars().next() {
        let length = if first == '"' { quoted_length(rest, first) } else { Some(first.len_utf8()) };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        rest = after;
        depth += i32::from(matches!(first, '[' | '{')) - i32::from(matches!(first, ']' | '}'));
        match (first, style) {
            ('"', Style::Java) => text.push_str(&unquote(token)),
            (':', Style::Java) => text.push('='),
            (',', Style::Java) => text.push_str(", "),
            (',', Style::ListOfJson) if depth == 1 => text.push_str(", "),
            _ if first.is_ascii_whitespace() => {}
            _ => text.push_str(token),
        }
    }
    text
}
