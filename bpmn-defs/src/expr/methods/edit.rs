//! The methods that change a list or a map.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{accessed, index, list, member};
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::view::{View, entries, items};

pub(in crate::expr) struct Edit {
    pub changed: Value,
    /// `None` where the method returns its receiver.
    pub result: Option<Value>,
}

pub(in crate::expr) fn call(receiver: &Value, method: &str, arguments: &[Value]) -> Evaluated<Option<Edit>> {
    let (changed, result) = match (receiver.view(), method, arguments) {
        (View::List(list), "add", [item]) => (splice(list, usize::MAX, 0, Some(item))?, Some(true.into())),
        (View::List(list), "append", [item]) => (splice(list, usize::MAX, 0, Some(item))?, None),
        (View::List(list), "add", [at, item]) => {
            (splice(list, index(at, items(list).count() + 1)?, 0, Some(item))?, Some(Value::NULL))
        }
        (View::List(list), "addAll", [more]) => {
            (Value::from_items(items(list).chain(items(more.list()?)))?, Some((!more.is_empty()).into()))
        }
        (View::List(list), "remove", [at]) if matches!(at.view(), View::Number(_)) => {
            (splice(list, index(at, items(list).count())?, 1, None)?, Some(member(receiver, at)?))
        }
        (View::List(list), "remove", [item]) => {
            let found = list::find(list, item)?;
            (splice(list, found.unwrap_or(usize::MAX), 1, None)?, Some(found.is_some().into()))
        }
        (View::List(_), "clear", []) => (Value::from_part("[]"), Some(Value::NULL)),
        (View::Map(_), "clear", []) => (Value::from_part("{}"), Some(Value::NULL)),
        (View::List(_), "set", [key, value]) | (View::Map(_), "put", [key, value]) => {
            (with_member(receiver, key, value)?, Some(member(receiver, key)?))
        }
        (View::Map(_), "prop" | "set", [key, value]) => (with_member(receiver, key, value)?, None),
        (View::Map(map), "putAll", [more]) => {
            let View::Map(more) = more.view() else { return more.unexpected("a map") };
            (merge(map, entries(more))?, Some(Value::NULL))
        }
        (View::Map(map), "remove" | "deleteProp", [key]) => {
            let name = key.text();
            let changed = Value::from_entries(entries(map).filter(|(other, _)| *other != name))?;
            (changed, (method == "remove").then(|| member(receiver, key)).transpose()?)
        }
        (View::Map(_), _, [value]) if let Some(name) = accessed(method, "set") => {
            (with_member(receiver, &Value::from_text(&name)?, value)?, Some(Value::NULL))
        }
        _ => return Ok(None),
    };
    Ok(Some(Edit { changed, result }))
}

pub(in crate::expr) fn with_member(parent: &Value, key: &Value, value: &Value) -> Evaluated {
    if let View::Map(map) = parent.view() {
        return merge(map, [(key.text(), value.to_json().as_str())].into_iter());
    }
    let list = parent.list()?;
    splice(list, index(key, items(list).count())?, 1, Some(value))
}

fn splice(list: &str, at: usize, removed: usize, inserted: Option<&Value>) -> Evaluated {
    let inserted = inserted.map(Value::to_json);
    let after = items(list).skip(at.saturating_add(removed));
    Value::from_items(items(list).take(at).chain(inserted.iter().map(|json| json.as_str())).chain(after))
}

/// Keys keep their order, and new ones go last.
fn merge<'a>(map: &'a str, more: impl Iterator<Item = (Cow<'a, str>, &'a str)>) -> Evaluated {
    let all: Vec<_> = entries(map).chain(more).collect();
    let mut latest: HashMap<&str, &str> = all.iter().map(|(key, value)| (&**key, *value)).collect();
    Value::from_entries(all.iter().filter_map(|(key, _)| latest.remove_entry(&**key)))
}
