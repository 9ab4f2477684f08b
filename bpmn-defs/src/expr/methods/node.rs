//! The methods of every value: those of `Object` and of Spin's nodes, and the tests of a node's type.

use super::json_path;
use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::limits::Work;
use crate::expr::operators::order;
use crate::expr::view::View;

pub(super) fn call(
    receiver: &Value,
    method: &str,
    arguments: &[Value],
    work: &mut Work,
) -> Evaluated<Option<Value>> {
    let is_collection = || matches!(receiver.view(), View::List(_) | View::Map(_));
    Ok(Some(match (method, arguments) {
        ("equals", [other]) if receiver.is_date() && other.is_date() => {
            (receiver.date()? == other.date()?).into()
        }
        ("equals", [other]) => (receiver.view().identity()? == other.view().identity()?).into(),
        ("compareTo", [other]) if let Some(order) = order(receiver, other)? => {
            Value::from_integer(order as i8)
        }
        ("toString", []) => Value::from_text(&receiver.printed())?,
        ("stringValue", []) if is_collection() => return receiver.unexpected("text"),
        ("value" | "stringValue" | "textValue" | "numberValue" | "boolValue", []) if receiver.is_null() => {
            Value::NULL
        }
        ("toPlainString" | "stringValue" | "asText" | "textValue", []) => Value::from_text(&receiver.text())?,
        ("boolValue" | "booleanValue" | "asBoolean", []) => receiver.truth()?.into(),
        ("value", []) if receiver.value_type().is_node() && !is_collection() => {
            receiver.with_type(ValueType::Plain)
        }
        ("value" | "deepCopy", []) => receiver.clone(),
        ("element", []) => receiver.with_type(ValueType::Spin),
        ("unwrap", []) => receiver.with_type(ValueType::Jackson),
        ("mapTo", [class]) => {
            receiver.with_type(ValueType::of_instance(Some(&class.text()), receiver.to_json().as_str()))
        }
        ("jsonPath", [path]) => json_path::query(receiver, &path.text(), work)?.with_type(ValueType::Spin),
        ("hasProp", [_]) if receiver.value_type().is_node() => false.into(),
        ("getDataFormatName", []) => Value::from_text("application/json")?,
        (_, []) if let Some(truth) = is_of_type(receiver, method) => truth.into(),
        _ => return Ok(None),
    }))
}

pub(super) fn is_of_type(value: &Value, method: &str) -> Option<bool> {
    let view = value.view();
    let (is_missing, is_number) =
        (value.value_type() == ValueType::MissingNode, matches!(view, View::Number(_)));
    let is_whole = || is_number && value.number_type() != ValueType::Double;
    let fits_int = || value.text().parse::<i32>().is_ok();
    Some(match method {
        "isNull" => value.is_null() && !is_missing,
        "isMissingNode" => is_missing || (value.is_null() && !value.value_type().is_node()),
        "isBoolean" => matches!(view, View::Bool(_)),
        "isNumber" => is_number,
        "isIntegralNumber" => is_whole(),
        "isInt" => is_whole() && fits_int(),
        "isLong" => is_whole() && !fits_int(),
        "isDouble" | "isFloatingPointNumber" => is_number && !is_whole(),
        "isString" | "isTextual" => matches!(view, View::Text(_)),
        "isArray" => matches!(view, View::List(_)),
        "isObject" => matches!(view, View::Map(_)),
        "isContainerNode" => matches!(view, View::List(_) | View::Map(_)),
        "isValue" | "isValueNode" => !is_missing && !matches!(view, View::List(_) | View::Map(_)),
        _ => return None,
    })
}
