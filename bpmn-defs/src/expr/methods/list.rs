//! The methods that read a `java.util.List`.

use std::collections::HashSet;

use super::{index, position};
use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::view::{View, items};

pub(super) fn call(list: &str, method: &str, arguments: &[Value]) -> Evaluated<Option<Value>> {
    let size = || items(list).count();
    let item = |found: Option<&str>| {
        found.map_or_else(|| fail("the list has no such item"), |json| Ok(Value::from_part(json)))
    };
    Ok(Some(match (method, arguments) {
        ("size" | "length" | "count", []) => Value::from_integer(size()),
        ("isEmpty", []) => items(list).next().is_none().into(),
        ("get", [at]) => item(items(list).nth(index(at, usize::MAX)?))?,
        ("getFirst", []) => item(items(list).next())?,
        ("getLast", []) => item(items(list).last())?,
        ("contains", [sought]) => find(list, sought)?.is_some().into(),
        ("containsAll", [others]) => {
            (!contains_each(list, items(others.list()?).map(View::of))?.contains(&false)).into()
        }
        ("indexOf", [sought]) => position(find(list, sought)?),
        ("subList", [from, to]) => {
            let to = index(to, size() + 1)?;
            Value::from_items(items(list).take(to).skip(index(from, to + 1)?))?
        }
        ("elements" | "elementList" | "toArray" | "toList" | "stream", []) => Value::from_part(list),
        _ => return Ok(None),
    }))
}

pub(super) fn find(list: &str, sought: &Value) -> Evaluated<Option<usize>> {
    let (sought, mut identity) = (sought.view().identity()?, String::new());
    for (index, item) in items(list).enumerate() {
        identity.clear();
        View::of(item).write_identity(&mut identity, 0)?;
        if identity == sought {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// For each sought value, whether the list has it.
pub(in crate::expr) fn contains_each<'a>(
    list: &str,
    sought: impl Iterator<Item = View<'a>>,
) -> Evaluated<Vec<bool>> {
    let present = items(list).map(|item| View::of(item).identity()).collect::<Evaluated<HashSet<_>>>()?;
    sought.map(|value| Ok(present.contains(&value.identity()?))).collect()
}
