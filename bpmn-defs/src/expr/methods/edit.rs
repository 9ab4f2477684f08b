//! Applies an [`Operation`] to a list or a map that is JSON text.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::operation::{Answer, Edit, Key, Operands, Operation, Source};
use super::{index, list};
use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::Evaluated;
use crate::expr::view::{View, entries, entry, items, members};

pub(in crate::expr) struct Applied {
    /// The receiver, if the method has changed it.
    pub changed: Option<Value>,
    pub result: Value,
    pub relation: Relation,
}

/// What a result is to the receiver, which decides where a later change to it belongs.
pub(in crate::expr) enum Relation {
    Itself,
    /// Under this key.
    Member(Value),
    Selection(Selection),
    Unrelated,
}

/// Which members of a list or a map a method has put into a new one.
pub(in crate::expr) enum Selection {
    /// The items or values from this position on.
    Members { from: usize, is_view: bool },
    /// A view of a map's keys.
    Keys,
    /// A view of a map's entries.
    Entries,
    /// One entry, with this key.
    Entry(String),
    /// The keys that lead to each item.
    Found(Vec<Vec<String>>),
}

struct Call<'a> {
    receiver: &'a Value,
    json: &'a str,
    arguments: &'a [Value],
}

/// `None` unless the receiver is a list or a map, and the method an operation on it.
pub(in crate::expr) fn call(
    receiver: &Value,
    method: &str,
    arguments: &[Value],
) -> Evaluated<Option<Applied>> {
    let (View::List(json) | View::Map(json)) = receiver.view() else { return Ok(None) };
    let call = Call { receiver, json, arguments };
    let Some(Operation { edit, answer }) = Operation::of(method, &call)? else { return Ok(None) };
    let changed =
        edit.map(|edit| call.edited(edit)).transpose()?.map(|it| it.with_type(receiver.value_type()));
    let (result, relation) = call.answer(answer, changed.as_ref().unwrap_or(receiver))?;
    Ok(Some(Applied { changed, result, relation }))
}

impl Call<'_> {
    fn edited(&self, edit: Edit) -> Evaluated {
        let value = |source| match source {
            Source::Argument(place) => self.arguments[place].clone(),
            Source::Json(json) => Value::from_part(json),
        };
        match edit {
            Edit::Splice { at, removed, inserted } => {
                splice(self.json, at, removed, inserted.map(value).as_ref())
            }
            Edit::Put { name, value: new } => {
                with_member(self.receiver, &Value::from_text(&name)?, &value(new))
            }
            Edit::AddAll if self.is_list() => {
                Value::from_items(items(self.json).chain(items(self.arguments[0].list()?)))
            }
            Edit::AddAll => merge(self.json, entries(&self.arguments[0].text())),
            Edit::Delete { names } => {
                let names: HashSet<String> = names.into_iter().collect();
                Value::from_entries(entries(self.json).filter(|(name, _)| !names.contains(&**name)))
            }
            Edit::Clear => Ok(Value::from_part(if self.is_list() { "[]" } else { "{}" })),
        }
    }

    fn answer(&self, answer: Answer, edited: &Value) -> Evaluated<(Value, Relation)> {
        let result = match answer {
            Answer::Receiver => return Ok((edited.clone(), Relation::Itself)),
            Answer::Alias { value_type } => return Ok((edited.with_type(value_type), Relation::Itself)),
            Answer::Member { key, value_type } => {
                let member = member(edited, &key);
                let key = match key {
                    Key::Index(at) => Value::from_integer(at),
                    Key::Name(name) => Value::from_text(&name)?,
                };
                let result = value_type.map(|value_type| member.with_type(value_type)).unwrap_or(member);
                return Ok((result, Relation::Member(key)));
            }
            Answer::Items { from, to, value_type, is_view } => {
                let list = Value::from_items(members(self.json).take(to).skip(from))?;
                let selection = Selection::Members { from, is_view };
                return Ok((list.with_type(value_type), Relation::Selection(selection)));
            }
            Answer::Keys { value_type, is_view } => {
                let keys = Value::from_texts(entries(self.json).map(|(key, _)| key))?.with_type(value_type);
                return Ok((
                    keys,
                    if is_view { Relation::Selection(Selection::Keys) } else { Relation::Unrelated },
                ));
            }
            Answer::Entries => {
                let entry = |(key, value)| format!(r#"{{"key":{},"value":{value}}}"#, json!(key));
                let list = Value::from_items(entries(self.json).map(entry))?;
                return Ok((list, Relation::Selection(Selection::Entries)));
            }
            Answer::Former { key } => member(self.receiver, &key),
            Answer::Constant { value_type, json } => Value::from_part(&json).with_type(value_type),
            Answer::Argument { place } => self.arguments[place].clone(),
        };
        Ok((result, Relation::Unrelated))
    }
}

impl Operands for Call<'_> {
    fn is_list(&self) -> bool {
        self.json.starts_with('[')
    }

    fn value_type(&self) -> ValueType {
        self.receiver.value_type()
    }

    fn size(&self) -> Evaluated<usize> {
        Ok(members(self.json).count())
    }

    fn has(&self, name: &str) -> Evaluated<bool> {
        Ok(entry(self.json, name).is_some())
    }

    fn find(&self, last: bool) -> Evaluated<Option<usize>> {
        list::find(self.json, &self.arguments[0], last)
    }

    fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    fn argument(&self, place: usize) -> Evaluated {
        Ok(self.arguments[place].clone())
    }
}

fn member(parent: &Value, key: &Key) -> Value {
    let json = parent.text();
    parent.holding(match key {
        Key::Index(at) => items(&json).nth(*at),
        Key::Name(name) => entry(&json, name),
    })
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
    let after = items(list).skip(at + removed);
    Value::from_items(items(list).take(at).chain(inserted.iter().map(|json| json.as_str())).chain(after))
}

/// Keys keep their order, and new ones go last.
fn merge<'a>(map: &'a str, more: impl Iterator<Item = (Cow<'a, str>, &'a str)>) -> Evaluated {
    let all: Vec<_> = entries(map).chain(more).collect();
    let mut latest: HashMap<&str, &str> = all.iter().map(|(key, value)| (&**key, *value)).collect();
    Value::from_entries(all.iter().filter_map(|(key, _)| latest.remove_entry(&**key)))
}
