//! What the methods of lists and maps mean: those of `java.util`, of Spin and of Jackson.
//!
//! An expression holds a collection as JSON text, and a script as objects that it shares and changes in
//! place. So a method is not carried out here, but turned into an [`Operation`] that either can apply.

use serde::Serialize;

use super::{accessed, index};
use crate::ValueType;
use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::view::View;
use crate::fault::quote;

/// Why a change to a view fails. In Java it would change the collection behind the view.
pub const VIEW_IS_READ_ONLY: &str = "a view (`subList`, `keySet`, `values`, `entrySet`, an entry) is read-only \
    in Weir; change the list or the map itself, as in `list.remove(0)` or `map.put(key, value)`";

/// The list or map on which a method is called, and the call's arguments.
pub trait Operands {
    fn is_list(&self) -> bool;

    fn value_type(&self) -> ValueType;

    fn size(&self) -> Evaluated<usize>;

    /// Whether the map has this key.
    fn has(&self, name: &str) -> Evaluated<bool>;

    /// Where the list has the first item, or the last, that equals the first argument.
    fn find(&self, last: bool) -> Evaluated<Option<usize>>;

    fn argument_count(&self) -> usize;

    fn argument(&self, place: usize) -> Evaluated;
}

#[derive(Serialize)]
pub struct Operation {
    pub(super) edit: Option<Edit>,
    pub(super) answer: Answer,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(super) enum Edit {
    /// Removes items of a list, and may insert one in their place.
    Splice { at: usize, removed: usize, inserted: Option<Source> },
    /// Sets an entry of a map.
    Put { name: String, value: Source },
    /// Adds the first argument's items or entries.
    AddAll,
    /// Removes entries of a map.
    Delete { names: Vec<String> },
    /// Removes everything.
    Clear,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub(super) enum Source {
    Argument(usize),
    Json(&'static str),
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub(super) enum Key {
    Index(usize),
    Name(String),
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Answer {
    /// A value that the operation has worked out itself.
    Constant { value_type: ValueType, json: String },
    /// One of the call's arguments.
    Argument { place: usize },
    /// The member after the edit, or null. If a type is given, the member is that kind of node.
    Member { key: Key, value_type: Option<ValueType> },
    /// The member as it was before the edit.
    Former { key: Key },
    /// The collection itself, after the edit.
    Receiver,
    /// The same collection as another type.
    Alias { value_type: ValueType },
    /// A new list of these items, or of a map's values. If Java gives a view, the list is read-only.
    Items { from: usize, to: usize, value_type: ValueType, is_view: bool },
    /// The same for a map's keys.
    Keys { value_type: ValueType, is_view: bool },
    /// A read-only list with a read-only `key` and `value` for each entry.
    Entries,
}

impl Operation {
    /// `None` for a method that does not look into the collection or change it.
    pub fn of(method: &str, operands: &dyn Operands) -> Evaluated<Option<Self>> {
        let answer = match (method, operands.argument_count()) {
            ("size", 0) => constant(operands.size()?),
            ("isEmpty", 0) => constant(operands.size()? == 0),
            ("unwrap", 0) => Answer::Alias { value_type: ValueType::Jackson },
            ("element", 0) => Answer::Alias { value_type: ValueType::Spin },
            ("clear", 0) => return edit(Edit::Clear, constant("null")),
            ("removeAll", 0) => return edit(Edit::Clear, Answer::Receiver),
            _ if operands.is_list() => return on_list(method, operands),
            _ => return on_map(method, operands),
        };
        read(answer)
    }
}

fn on_list(method: &str, list: &dyn Operands) -> Evaluated<Option<Operation>> {
    let is_jackson = list.value_type() == ValueType::Jackson;
    let node = match list.value_type() {
        ValueType::Jackson | ValueType::JacksonList => Some(ValueType::Jackson),
        ValueType::SpinList => Some(ValueType::Spin),
        _ => None,
    };
    let existing =
        || -> Evaluated<Option<usize>> { Ok(list.argument(0).and_then(|at| index(&at, list.size()?)).ok()) };
    let item = |at: Option<usize>| match at {
        Some(at) => Ok(Answer::Member { key: Key::Index(at), value_type: node.clone() }),
        None => fail("the list has no such item"),
    };
    read(match (method, list.argument_count()) {
        ("length" | "count", 0) => constant(list.size()?),
        ("hasNext", 0) => constant(list.size()? > 0),
        ("has", 1) => constant(existing()?.is_some()),
        ("hasProp", 1) => constant(false),
        ("contains", 1) => constant(list.find(false)?.is_some()),
        ("indexOf" | "lastIndexOf", 1) => {
            list.find(method == "lastIndexOf")?.map_or_else(|| constant(-1), constant)
        }
        ("get", 1) if is_jackson && existing()?.is_none() => constant("null"),
        ("get", 1) => item(existing()?)?,
        ("path", 1) => jackson_member(existing()?.map(Key::Index)),
        ("getFirst" | "next", 0) => item((list.size()? > 0).then_some(0))?,
        ("getLast", 0) => item(list.size()?.checked_sub(1))?,
        ("subList", 2) => {
            let to = index(&list.argument(1)?, list.size()? + 1)?;
            let from = index(&list.argument(0)?, to + 1)?;
            Answer::Items { from, to, value_type: list.value_type(), is_view: true }
        }
        ("elements" | "elementList", 0) if is_jackson => all_items(list, ValueType::Jackson, true)?,
        ("elements" | "elementList", 0) => all_items(list, ValueType::SpinList, false)?,
        ("toArray" | "toList" | "stream", 0) => all_items(list, list.value_type(), false)?,
        ("iterator", 0) => Answer::Alias { value_type: list.value_type() },
        _ => return change_list(method, list),
    })
}

fn change_list(method: &str, list: &dyn Operands) -> Evaluated<Option<Operation>> {
    let insert = |at, argument| Edit::Splice { at, removed: 0, inserted: Some(Source::Argument(argument)) };
    let remove = |at| Edit::Splice { at, removed: 1, inserted: None };
    let take = |at| edit(remove(at), Answer::Former { key: Key::Index(at) });
    let place = |beyond| index(&list.argument(0)?, list.size()? + beyond);
    // Spin counts a negative index from the end.
    let spin_place = |beyond| match list.argument(0)?.to_integer()? {
        back @ ..0 => index(&Value::from_integer(back + list.size()? as i64), list.size()?),
        _ => place(beyond),
    };
    let found = |last| match list.find(last)? {
        Some(at) => Ok(at),
        None => fail(format!("the list has no item {}", quote(&list.argument(0)?.text()))),
    };
    match (method, list.argument_count()) {
        ("append", 1) => edit(insert(list.size()?, 0), Answer::Receiver),
        ("add", 1) => edit(insert(list.size()?, 0), chained_or(list, constant(true))),
        ("add", 2) => edit(insert(place(1)?, 1), constant("null")),
        ("addAll", 1) => {
            let more = list.argument(0)?;
            more.list().and_then(|_| edit(Edit::AddAll, chained_or(list, constant(!more.is_empty()))))
        }
        ("addObject" | "addArray", 0) => {
            let at = list.size()?;
            let splice = Edit::Splice { at, removed: 0, inserted: Some(empty_collection(method)) };
            edit(splice, jackson_member(Some(Key::Index(at))))
        }
        ("insertAt" | "insert", 2) => edit(insert(spin_place(1)?, 1), Answer::Receiver),
        ("insertBefore", 2) => edit(insert(found(false)?, 1), Answer::Receiver),
        ("insertAfter", 2) => edit(insert(found(false)? + 1, 1), Answer::Receiver),
        ("set", 2) => {
            let at = place(0)?;
            let splice = Edit::Splice { at, removed: 1, inserted: Some(Source::Argument(1)) };
            edit(splice, Answer::Former { key: Key::Index(at) })
        }
        ("removeAt", 1) => edit(remove(spin_place(0)?), Answer::Receiver),
        ("removeLast", 1) => edit(remove(found(true)?), Answer::Receiver),
        ("remove", 1) if list.value_type() == ValueType::Spin => {
            edit(remove(found(false)?), Answer::Receiver)
        }
        ("remove", 1) if matches!(list.argument(0)?.view(), View::Number(_)) => take(place(0)?),
        ("remove", 1) => match list.find(false)? {
            Some(at) => edit(remove(at), constant(true)),
            None => read(constant(false)),
        },
        _ => Ok(None),
    }
}

fn on_map(method: &str, map: &dyn Operands) -> Evaluated<Option<Operation>> {
    let name = || map.argument(0).map(|name| name.to_text());
    let existing = || -> Evaluated<Option<Key>> {
        let name = name()?;
        Ok(map.has(&name)?.then_some(Key::Name(name)))
    };
    let keys = |value_type, is_view| Answer::Keys { value_type, is_view };
    let plain = |key| Answer::Member { key, value_type: None };
    let is_jackson = map.value_type() == ValueType::Jackson;
    read(match (method, map.argument_count()) {
        ("containsKey" | "has" | "hasProp", 1) => constant(existing()?.is_some()),
        ("get", 1) if is_jackson && let Some(key) = existing()? => jackson_member(Some(key)),
        ("get", 1) => plain(Key::Name(name()?)),
        ("getOrDefault", 2) => existing()?.map_or(Answer::Argument { place: 1 }, plain),
        ("path", 1) => jackson_member(existing()?),
        ("prop", 1) => match existing()? {
            Some(key) => Answer::Member { key, value_type: Some(ValueType::Spin) },
            None => return fail(format!("the map has no property {}", quote(&name()?))),
        },
        ("values", 0) => all_items(map, map.value_type().of_member("["), true)?,
        ("elements" | "iterator", 0) if is_jackson => all_items(map, ValueType::Jackson, true)?,
        ("keySet", 0) if map.value_type().is_java_collection() => keys(ValueType::array_list(), true),
        ("keySet", 0) => keys(ValueType::Plain, true),
        ("fieldNames", 0) => keys(ValueType::array_list(), is_jackson),
        ("entrySet" | "fields", 0) => Answer::Entries,
        // A key named `value` or `object` comes before Spin's `isValue()` and `isObject()`.
        (_, 0)
            if let Some(name) = accessed(method, "get").or_else(|| accessed(method, "is"))
                && map.has(&name)? =>
        {
            plain(Key::Name(name))
        }
        _ => return change_map(method, map),
    })
}

fn change_map(method: &str, map: &dyn Operands) -> Evaluated<Option<Operation>> {
    let name = || map.argument(0).map(|name| name.to_text());
    let put = || name().map(|name| Edit::Put { name, value: Source::Argument(1) });
    let former = || name().map(|name| Answer::Former { key: Key::Name(name) });
    match (method, map.argument_count()) {
        ("prop" | "set", 2) => edit(put()?, Answer::Receiver),
        ("putIfAbsent", 2) if map.has(&name()?)? => read(former()?),
        ("put" | "putIfAbsent", 2) => edit(put()?, chained_or(map, former()?)),
        ("putObject" | "putArray", 1) => edit(
            Edit::Put { name: name()?, value: empty_collection(method) },
            jackson_member(Some(Key::Name(name()?))),
        ),
        ("putAll" | "setAll", 1) => {
            let more = map.argument(0)?;
            let View::Map(_) = more.view() else { return more.unexpected("a map") };
            edit(Edit::AddAll, chained_or(map, constant("null")))
        }
        ("remove", 1) => edit(Edit::Delete { names: vec![name()?] }, former()?),
        ("deleteProp", 1) => {
            let given = map.argument(0)?;
            let names = if given.list().is_ok() { given.to_names() } else { vec![given.to_text()] };
            edit(Edit::Delete { names }, Answer::Receiver)
        }
        (_, 1) if let Some(name) = accessed(method, "set") => {
            edit(Edit::Put { name, value: Source::Argument(0) }, constant("null"))
        }
        _ => Ok(None),
    }
}

fn read(answer: Answer) -> Evaluated<Option<Operation>> {
    Ok(Some(Operation { edit: None, answer }))
}

fn edit(edit: Edit, answer: Answer) -> Evaluated<Option<Operation>> {
    Ok(Some(Operation { edit: Some(edit), answer }))
}

fn all_items(of: &dyn Operands, value_type: ValueType, is_view: bool) -> Evaluated<Answer> {
    Ok(Answer::Items { from: 0, to: of.size()?, value_type, is_view })
}

fn constant(json: impl ToString) -> Answer {
    Answer::Constant { value_type: ValueType::Plain, json: json.to_string() }
}

/// Jackson's methods return their receiver where those of `java.util` give `answer`.
fn chained_or(receiver: &dyn Operands, answer: Answer) -> Answer {
    if receiver.value_type() == ValueType::Jackson { Answer::Receiver } else { answer }
}

fn jackson_member(key: Option<Key>) -> Answer {
    match key {
        Some(key) => Answer::Member { key, value_type: Some(ValueType::Jackson) },
        None => Answer::Constant { value_type: ValueType::MissingNode, json: "null".into() },
    }
}

fn empty_collection(method: &str) -> Source {
    Source::Json(if method.ends_with("Array") { "[]" } else { "{}" })
}
