//! The methods of Jackson's `JsonNode`, which give a default where Spin's would fail.

use super::json_path::WORK_PER_MATCH;
use super::number;
use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::limits::Work;
use crate::expr::view::{View, entries, entry, items};

pub(super) fn call(
    node: &Value,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Value>> {
    let is_jackson = matches!(node.value_type(), ValueType::Jackson | ValueType::MissingNode);

    let json = node.to_json();
    Ok(Some(match (method, arguments) {
        _ if let Some(all) = search(json.as_str(), method, arguments, work)? => {
            let mut all = all.into_iter().map(|found| found.json);
            match method {
                "findValues" => Value::from_items(all)?.with_type(ValueType::JacksonList),
                "findValuesAsText" => {
                    let text = |json| if is_container(json) { "".into() } else { View::of(json).into_text() };
                    Value::from_texts(all.map(text))?.with_type(ValueType::array_list())
                }
                "findValue" if all.len() == 0 => Value::NULL,
                _ => found(all.next()),
            }
        }
        ("asText", [default]) if node.is_null() => default.clone(),
        ("asText", [] | [_]) if is_jackson && is_container(json.as_str()) => Value::from_text("")?,
        ("asText", []) if node.value_type() == ValueType::Jackson && node.is_null() => {
            Value::from_text("null")?
        }
        ("asText", [_]) => Value::from_text(&node.text())?,
        ("asInt" | "asLong" | "asDouble", [] | [_]) if is_jackson || !arguments.is_empty() => {
            let given = match node.view() {
                View::Bool(truth) => Value::from_integer(u8::from(truth)),
                _ if !node.is_empty() && node.number().is_ok() => node.clone(),
                _ => arguments.first().cloned().unwrap_or(Value::NULL),
            };
            return number::call(&given, method, &[]);
        }
        ("asBoolean", [] | [_]) if is_jackson || !arguments.is_empty() => match node.view() {
            View::Number(_) => (node.number()? != 0.into()).into(),
            _ => node.to_condition().or_else(|_| arguments.first().map_or(Ok(false), Value::truth))?.into(),
        },
        _ if !is_jackson => return Ok(None),
        ("textValue", []) if !matches!(node.view(), View::Text(_)) => Value::NULL,
        // For a list or a map, these methods are operations and never get here.
        ("path", [_]) => found(None),
        ("get", [_]) => Value::NULL,
        ("has" | "hasNonNull", [_]) => false.into(),
        ("size", []) => Value::from_integer(0),
        ("isEmpty", []) => true.into(),
        ("elements" | "iterator" | "fields" | "fieldNames", []) => Value::from_part("[]"),
        _ => return Ok(None),
    }))
}

/// A part of a JSON value, and the keys that lead to it.
pub(in crate::expr) struct Found<'a> {
    pub keys: Vec<String>,
    json: &'a str,
}

/// What the method finds in `root`, in document order. `None` if the method is not a search.
pub(in crate::expr) fn search<'a>(
    root: &'a str,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Vec<Found<'a>>>> {
    Ok(Some(match (method, arguments) {
        ("at", [pointer]) => Vec::from_iter(follow(root, &pointer.text(), work)?),
        ("findValue" | "findPath" | "findValues" | "findValuesAsText", [name]) => {
            values_named(root, &name.text(), work)?
        }
        _ => return Ok(None),
    }))
}

/// Unlike the JSON path `$..name`, Jackson doesn't look inside a value that it has found.
fn values_named<'a>(root: &'a str, name: &str, work: &mut Work) -> Evaluated<Vec<Found<'a>>> {
    let (mut all, mut pending) = (Vec::new(), vec![(false, Found { keys: Vec::new(), json: root })]);
    while let Some((is_match, Found { keys, json })) = pending.pop() {
        if is_match {
            all.push(Found { keys, json });
            continue;
        }
        work.add(json.len())?;
        let first = pending.len();
        let mut visit = |key: &dyn ToString, is_match, json| -> Evaluated<()> {
            if is_match || is_container(json) {
                work.add(keys.iter().map(|key| WORK_PER_MATCH + key.len()).sum::<usize>() + WORK_PER_MATCH)?;
                pending.push((is_match, Found { keys: [&keys[..], &[key.to_string()]].concat(), json }));
            }
            Ok(())
        };
        match View::of(json) {
            View::List(_) => items(json).zip(0..).try_for_each(|(item, at)| visit(&at, false, item))?,
            View::Map(_) => entries(json).try_for_each(|(key, value)| visit(&key, key == name, value))?,
            _ => {}
        }
        pending[first..].reverse();
    }
    Ok(all)
}

fn is_container(json: &str) -> bool {
    json.starts_with(['[', '{'])
}

fn found(json: Option<&str>) -> Value {
    Value::from_part(json.unwrap_or("null"))
        .with_type(json.map_or(ValueType::MissingNode, |_| ValueType::Jackson))
}

/// A JSON pointer, such as `/lines/0/price`.
fn follow<'a>(mut json: &'a str, pointer: &str, work: &mut Work) -> Evaluated<Option<Found<'a>>> {
    let mut keys = Vec::new();
    for key in pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")) {
        work.add(json.len())?;
        let member = match View::of(json) {
            View::Map(_) => entry(json, &key),
            View::List(_) => key.parse().ok().and_then(|index| items(json).nth(index)),
            _ => None,
        };
        let Some(member) = member else { return Ok(None) };
        keys.push(key);
        json = member;
    }
    Ok(Some(Found { keys, json }))
}
