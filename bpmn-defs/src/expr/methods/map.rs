//! The methods that read a `java.util.Map` or a JSON object.

use super::key_read_by;
use super::list::find;
use super::node::is_of_type;
use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::view::{View, entries, entry};
use crate::fault::quote;

pub(super) fn call(map: &str, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let get = |key: &Value| entry(map, &key.text());
    let values = || Value::from_items(entries(map).map(|(_, value)| value));
    Ok(Some(match (method, arguments) {
        ("size", []) => Value::from_integer(entries(map).count()),
        ("isEmpty", []) => entries(map).next().is_none().into(),
        ("containsKey" | "has" | "hasProp", [key]) => get(key).is_some().into(),
        ("hasNonNull", [key]) => get(key).is_some_and(|json| json != "null").into(),
        ("containsValue", [sought]) => find(values()?.list()?, sought)?.is_some().into(),
        ("getOrDefault", [key, default]) => get(key).map_or_else(|| default.clone(), Value::from_part),
        ("prop", [key]) => match get(key) {
            Some(json) => Value::from_part(json),
            None => return fail(format!("the map has no property {}", quote(&key.text()))),
        },
        ("keySet" | "fieldNames", []) => Value::from_texts(entries(map).map(|(key, _)| key))?,
        ("values", []) => values()?,
        ("entrySet", []) => {
            let pair = |(key, value): (std::borrow::Cow<str>, &str)| {
                format!(r#"{{"key":{},"value":{value}}}"#, serde_json::Value::from(key))
            };
            Value::from_items(entries(map).map(pair))?
        }
        // A key named `value` or `object` comes before Spin's `isValue()` and `isObject()`.
        _ if let Some(key) = key_read_by(method, arguments) => match get(&key) {
            Some(json) => Value::from_part(json),
            None => is_of_type(&View::Map(map), method).map_or(Value::NULL, Value::from),
        },
        _ => return Ok(None),
    }))
}
