//! The Java types of values, as the [labels](crate::Json::label) that are stored with them.
//!
//! A label is the name of Camunda's type, perhaps followed by details in braces. A value whose JSON
//! tells its type has the empty label.

use std::borrow::Cow;

use super::view::View;

pub const LONG: &str = "Long";
pub const DOUBLE: &str = "Double";
/// A `java.util.Date`.
pub const DATE: &str = "Date";
/// Joda's `DateTime`, which clients get as a Date.
pub const DATE_TIME: &str = "Date{joda}";
/// A `SpinJsonNode`.
pub const SPIN: &str = "Json";
/// A `SpinList`, whose items are nodes.
pub const SPIN_LIST: &str = "Json{list}";
/// Jackson's `JsonNode`.
pub const JACKSON: &str = "Json{jackson}";
/// What Jackson's `path` gives for a member that is not there.
pub const MISSING_NODE: &str = "Null{missing}";

/// Each item of a list would carry a longer one.
const MAX_ITEM_CLASS_BYTES: usize = 200;
const BEFORE_CLASS: &str = r#"Object{"objectTypeName":""#;

/// An Object of this Java class, serialised as JSON. The name must need no escapes in JSON.
pub fn object(class: &str) -> String {
    format!(r#"{BEFORE_CLASS}{class}","serializationDataFormat":"application/json"}}"#)
}

pub fn array_list() -> String {
    object("java.util.ArrayList")
}

pub fn is_date(label: &str) -> bool {
    matches!(label, DATE | DATE_TIME)
}

/// Whether it is a node of Spin's or Jackson's.
pub fn is_node(label: &str) -> bool {
    matches!(label, SPIN | JACKSON | MISSING_NODE)
}

/// The label of what a list or a map holds. `json` is the member, or just its first character.
pub fn of_member(parent: &str, json: &str) -> Cow<'static, str> {
    let is_collection = json.starts_with(['[', '{']);
    match parent {
        SPIN_LIST => SPIN.into(),
        SPIN if is_collection => SPIN.into(),
        JACKSON if is_collection => JACKSON.into(),
        _ => java_class(parent).map_or("".into(), |class| of_instance(member_class(class), json)),
    }
}

/// The label of `json` as an instance of `class`. With no class, it is the one that Jackson would choose.
pub(super) fn of_instance(class: Option<&str>, json: &str) -> Cow<'static, str> {
    let is_name = |class: &&str| class.len() <= MAX_ITEM_CLASS_BYTES && !class.contains(needs_escape);
    let class = class.filter(is_name).filter(|class| *class != "java.lang.Object");
    if json.starts_with('"') {
        return "".into();
    }
    match (View::of(json), class) {
        (View::List(_) | View::Map(_), Some(class)) => object(class).into(),
        (View::List(_), None) => array_list().into(),
        (View::Map(_), None) => object("java.util.LinkedHashMap").into(),
        (View::Number(_), Some("java.lang.Long")) => LONG.into(),
        (View::Number(_), Some("java.lang.Double")) => DOUBLE.into(),
        _ => "".into(),
    }
}

pub(super) fn is_java_collection(label: &str) -> bool {
    java_class(label).is_some_and(|class| class.starts_with("java.util."))
}

fn java_class(label: &str) -> Option<&str> {
    Some(label.strip_prefix(BEFORE_CLASS)?.split_once('"')?.0)
}

/// `Line` for `java.util.ArrayList<Line>` and for `java.util.HashMap<java.lang.String,Line>`.
fn member_class(class: &str) -> Option<&str> {
    let (collection, parameters) = class.strip_prefix("java.util.")?.strip_suffix('>')?.split_once('<')?;
    Some(if collection.ends_with("Map") { parameters.split_once(',')?.1.trim() } else { parameters })
}

fn needs_escape(character: char) -> bool {
    character.is_control() || matches!(character, '"' | '\\')
}
