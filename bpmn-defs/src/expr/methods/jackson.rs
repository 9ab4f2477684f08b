//! The methods of Jackson's `JsonNode`, which give a default where Spin's would fail.

use super::{json_path, number};
use crate::expr::error::Evaluated;
use crate::expr::limits::Work;
use crate::expr::view::{View, entries, entry, items};
use crate::expr::{Value, label};

pub(super) fn call(
    node: &Value,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Value>> {
    let is_jackson = matches!(node.label(), label::JACKSON | label::MISSING_NODE);
    let is_collection = matches!(node.view(), View::List(_) | View::Map(_));
    let json = node.to_json();
    Ok(Some(match (method, arguments) {
        ("at", [pointer]) => found(follow(json.as_str(), &pointer.text(), work)?),
        ("findValue" | "findPath" | "findValues" | "findValuesAsText", [name]) => {
            let all = json_path::values_named(json.as_str(), &name.text(), work)?;
            match method {
                "findValues" => Value::from_items(all)?.with_label(label::SPIN_LIST),
                "findValuesAsText" => {
                    Value::from_texts(all.into_iter().map(|json| View::of(json).into_text()))?
                        .with_label(&label::array_list())
                }
                "findValue" if all.is_empty() => Value::NULL,
                _ => found(all.first().copied()),
            }
        }
        ("asText", [default]) if node.is_null() => default.clone(),
        ("asText", [] | [_]) if is_jackson && is_collection => Value::from_text("")?,
        ("asText", []) if node.label() == label::JACKSON && node.is_null() => Value::from_text("null")?,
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
        // A list or a map has had these already.
        ("path", [_]) => found(None),
        ("get", [_]) => Value::NULL,
        ("has" | "hasNonNull", [_]) => false.into(),
        ("size", []) => Value::from_integer(0),
        ("isEmpty", []) => true.into(),
        ("elements" | "iterator" | "fields" | "fieldNames", []) => Value::from_part("[]"),
        _ => return Ok(None),
    }))
}

/// The keys that lead from `node` to the list or map that the method gives, if it is one that searches.
/// A change to what it has found belongs there.
pub(in crate::expr) fn keys_to_found(
    node: &Value,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Vec<Value>>> {
    let ("at" | "findValue" | "findPath", [sought]) = (method, arguments) else { return Ok(None) };
    let root = node.to_json();
    let mut json = root.as_str().trim_ascii();
    let found = match method {
        "at" => follow(json, &sought.text(), work)?,
        _ => json_path::values_named(json, &sought.text(), work)?.first().copied(),
    };
    let Some(found) = found.filter(|found| found.starts_with(['[', '{'])) else { return Ok(None) };
    // What was found is a slice of the root's text, so its address tells which member holds it.
    let holds_it = |member: &str| member.as_bytes().as_ptr_range().contains(&found.as_ptr());
    let mut keys = Vec::new();
    while json.as_ptr() != found.as_ptr() {
        work.add(json.len())?;
        let step = if json.starts_with('[') {
            let item = items(json).enumerate().find(|(_, item)| holds_it(item));
            item.map(|(at, item)| (Ok(Value::from_integer(at)), item))
        } else {
            let entry = entries(json).find(|(_, value)| holds_it(value));
            entry.map(|(name, value)| (Value::from_text(&name), value))
        };
        let Some((key, member)) = step else { return Ok(None) };
        keys.push(key?);
        json = member;
    }
    Ok(Some(keys))
}

fn found(json: Option<&str>) -> Value {
    Value::from_part(json.unwrap_or("null")).with_label(json.map_or(label::MISSING_NODE, |_| label::JACKSON))
}

/// A JSON pointer, such as `/lines/0/price`.
fn follow<'a>(mut json: &'a str, pointer: &str, work: &mut Work) -> Evaluated<Option<&'a str>> {
    for key in pointer.split('/').skip(1) {
        work.add(json.len())?;
        let member = match View::of(json) {
            View::Map(_) => entry(json, &key.replace("~1", "/").replace("~0", "~")),
            View::List(_) => key.parse().ok().and_then(|index| items(json).nth(index)),
            _ => None,
        };
        let Some(member) = member else { return Ok(None) };
        json = member;
    }
    Ok(Some(json))
}
