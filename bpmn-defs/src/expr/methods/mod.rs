//! The methods that models call on Java's values, and on Spin's and Jackson's JSON nodes.
//!
//! Each type's `call` gives `None` for a method that it does not have.

mod date;
pub(super) mod edit;
pub(super) mod jackson;
mod json_path;
pub(super) mod list;
mod node;
mod number;
pub(super) mod operation;
mod pattern;
mod text;

use super::Value;
use super::error::{Evaluated, fail};
use super::limits::Work;
use super::view::{View, entry, items};
use crate::fault::quote;

/// If one of these is called on an unknown name, the name is a variable that is not set. Taking it for a bean
/// would leave the instance waiting for a job that nobody serves.
const VALUE_METHODS: &str = "after asText before boolValue booleanValue compareTo concat contains containsKey \
    doubleValue elements endsWith equals equalsIgnoreCase hasProp indexOf intValue isBlank isEmpty keySet length \
    longValue numberValue prop size startsWith stringValue substring toLowerCase toString toUpperCase trim";

pub(super) fn may_be_of_bean(method: &str) -> bool {
    !VALUE_METHODS.split(' ').any(|known| known == method)
}

/// `value.key` or `value[key]`. What a list or a map lacks is null.
pub(super) fn member(value: &Value, key: &Value) -> Evaluated {
    let found = match value.view() {
        _ if key.is_null() => None,
        View::Map(json) => entry(json, &key.text()),
        View::List(json) if matches!(&*key.text(), "length" | "size") => {
            return Ok(Value::from_integer(items(json).count()));
        }
        View::List(json) => usize::try_from(key.to_integer()?).ok().and_then(|index| items(json).nth(index)),
        other => {
            let missing = || fail(format!("{} has no property {}", other.describe(), quote(&key.text())));
            return date::call(value, &getter(&key.text()), &[])?.map_or_else(missing, Ok);
        }
    };
    Ok(value.holding(found))
}

/// Any method that is not an [operation](operation::Operation) on a list or a map.
pub(super) fn call(receiver: &Value, method: &str, arguments: &[Value], work: &mut Work) -> Evaluated {
    let missing = || {
        let (receiver, count) = (receiver.view().describe(), arguments.len());
        fail(format!("{receiver} has no method {} with {count} argument(s)", quote(method)))
    };
    try_call(receiver, method, arguments, work)?.map_or_else(missing, Ok)
}

pub(super) fn try_call(
    receiver: &Value,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Value>> {
    let mut result = match receiver.view() {
        View::Text(text) => text::call(&text, method, arguments, work)?,
        View::List(json) => list::call(json, method, arguments)?,
        View::Map(json) => call_on_map(json, method, arguments)?,
        _ => None,
    };
    for call in [jackson::call, node::call] {
        if result.is_none() {
            result = call(receiver, method, arguments, work)?;
        }
    }
    match receiver.view() {
        _ if result.is_some() => Ok(result),
        View::Null => Ok(Some(Value::NULL)),
        View::Map(_) => Ok(is_getter(method, arguments).then_some(Value::NULL)),
        View::List(_) | View::Bool(_) => Ok(None),
        // JSON has no dates, and forms send numbers as text, so text has their methods too.
        _ => match number::call(receiver, method, arguments)? {
            None => date::call(receiver, method, arguments),
            found => Ok(found),
        },
    }
}

fn call_on_map(map: &str, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    Ok(match (method, arguments) {
        ("hasNonNull", [key]) => Some(entry(map, &key.text()).is_some_and(|json| json != "null").into()),
        ("containsValue", [sought]) => Some(list::find(map, sought, false)?.is_some().into()),
        _ => None,
    })
}

/// A method of null gives null, as in JUEL.
pub(super) fn call_on_null(method: &str) -> Value {
    node::is_of_type(&Value::NULL, method).map_or(Value::NULL, Value::from)
}

/// Whether the call takes no more than a look through its receiver.
pub(super) fn only_looks(method: &str, arguments: &[Value]) -> bool {
    matches!((method, arguments), ("get" | "prop" | "path" | "hasProp" | "containsKey" | "jsonPath", [_]))
        || matches!(method, "size" | "length" | "elements")
        || is_getter(method, arguments)
}

/// `isAfter` for Joda's `isAfterNow`, which is that method with the present as its argument.
pub(super) fn without_now(method: &str) -> Option<&str> {
    method.strip_suffix("Now").filter(|method| matches!(*method, "isAfter" | "isBefore" | "isEqual"))
}

fn is_getter(method: &str, arguments: &[Value]) -> bool {
    arguments.is_empty() && accessed(method, "get").or_else(|| accessed(method, "is")).is_some()
}

/// `dueDate` gives `getDueDate`.
pub(super) fn getter(property: &str) -> String {
    let mut letters = property.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    "get".chars().chain(first).chain(letters).collect()
}

/// `getDueDate` gives `dueDate`, and `getURL` gives `URL`, by the rule of JavaBeans.
pub(super) fn accessed(method: &str, prefix: &str) -> Option<String> {
    let name = method.strip_prefix(prefix)?;
    let mut letters = name.chars();
    let first = letters.next().filter(|first| first.is_uppercase())?;
    let is_acronym = letters.as_str().starts_with(char::is_uppercase);
    Some(if is_acronym { name.into() } else { first.to_lowercase().chain(letters).collect() })
}

/// A position from 0 up to, but not including, `end`.
fn index(value: &Value, end: usize) -> Evaluated<usize> {
    let index = value.to_integer()?;
    let valid = usize::try_from(index).ok().filter(|index| *index < end);
    valid.map_or_else(|| fail(format!("the index {index} is out of range")), Ok)
}

/// Java's answer to a search.
fn position(found: Option<usize>) -> Value {
    found.map_or_else(|| Value::from_integer(-1), Value::from_integer)
}
