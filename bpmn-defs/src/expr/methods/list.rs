//! Searches in a list.

use std::collections::HashSet;

use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::view::{View, items, members};

pub(super) fn call(list: &str, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    Ok(Some(match (method, arguments) {
        ("containsAll", [others]) => {
            (!contains_each(list, items(others.list()?).map(View::of))?.contains(&false)).into()
        }
        ("fieldNames", []) => Value::from_part("[]").with_type(ValueType::array_list()),
        _ => return Ok(None),
    }))
}

/// Searches the items of a list, or the values of a map.
pub(super) fn find(json: &str, sought: &Value, last: bool) -> Evaluated<Option<usize>> {
    let (sought, mut identity, mut found) = (sought.view().identity()?, String::new(), None);
    for (index, item) in members(json).enumerate() {
        identity.clear();
        View::of(item).write_identity(&mut identity, 0)?;
        if identity == sought {
            found = Some(index);
            if !last {
                break;
            }
        }
    }
    Ok(found)
}

/// For each sought value, whether the list has it.
pub(in crate::expr) fn contains_each<'a>(
    list: &str,
    sought: impl Iterator<Item = View<'a>>,
) -> Evaluated<Vec<bool>> {
    let present = items(list).map(|item| View::of(item).identity()).collect::<Evaluated<HashSet<_>>>()?;
    sought.map(|value| Ok(present.contains(&value.identity()?))).collect()
}
