//! The methods that go through all of a `java.util.Map` or a JSON object.

use super::list::find;
use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::view::{entries, entry};

pub(super) fn call(
    receiver: &Value,
    map: &str,
    method: &str,
    arguments: &[Value],
) -> Evaluated<Option<Value>> {
    let keys = || Value::from_texts(entries(map).map(|(key, _)| key));
    Ok(Some(match (method, arguments) {
        ("hasNonNull", [key]) => entry(map, &key.text()).is_some_and(|json| json != "null").into(),
        ("containsValue", [sought]) => {
            let values = Value::from_items(entries(map).map(|(_, value)| value))?;
            find(values.list()?, sought, false)?.is_some().into()
        }
        ("keySet", []) if !receiver.value_type().is_java_collection() => keys()?,
        ("keySet" | "fieldNames", []) => keys()?.with_type(ValueType::array_list()),
        _ => return Ok(None),
    }))
}
