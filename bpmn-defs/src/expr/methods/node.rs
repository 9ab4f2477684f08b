//! The methods of every value: those of `Object`, and those of Spin's and Jackson's nodes.

use super::member;
use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::operators::order;
use crate::expr::view::View;
use crate::fault::quote;

pub(super) fn call(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    Ok(Some(match (method, arguments) {
        ("equals", [other]) => (receiver.view().identity()? == other.view().identity()?).into(),
        ("compareTo", [other]) if let Some(order) = order(receiver, other)? => {
            Value::from_integer(order as i8)
        }
        ("toString" | "toPlainString" | "stringValue" | "asText" | "textValue", []) => {
            Value::from_text(&receiver.text())?
        }
        ("boolValue" | "booleanValue" | "asBoolean", []) => receiver.truth()?.into(),
        ("value" | "element" | "unwrap", []) | ("mapTo", [_]) => receiver.clone(),
        ("jsonPath", [path]) => json_path(receiver, &path.text())?,
        (_, []) if let Some(truth) = is_of_type(&receiver.view(), method) => truth.into(),
        _ => return Ok(None),
    }))
}

pub(super) fn is_of_type(view: &View, method: &str) -> Option<bool> {
    Some(match method {
        "isNull" | "isMissingNode" => matches!(view, View::Null),
        "isBoolean" => matches!(view, View::Bool(_)),
        "isNumber" => matches!(view, View::Number(_)),
        "isString" | "isTextual" => matches!(view, View::Text(_)),
        "isArray" => matches!(view, View::List(_)),
        "isObject" => matches!(view, View::Map(_)),
        "isValue" => !matches!(view, View::List(_) | View::Map(_)),
        _ => return None,
    })
}

/// Paths of names and indexes, such as `$.lines[0].price`.
fn json_path(root: &Value, path: &str) -> Evaluated {
    if path.contains(['*', '?', '(', ':', ',']) || path.contains("..") || path.contains("[-") {
        return fail(format!("the JSON path {} has more than names and indexes; use a script", quote(path)));
    }
    let keys = path.trim_start_matches('$').split(['.', '[', ']']).filter(|key| !key.is_empty());
    keys.enumerate().try_fold(root.clone(), |value, (depth, key)| match value.view() {
        View::List(_) | View::Map(_) if depth < crate::expr::limits::MAX_DEPTH => {
            member(&value, &Value::from_text(key.trim_matches(['\'', '"']))?)
        }
        _ => fail(format!("the JSON path {} leads nowhere", quote(path))),
    })
}
