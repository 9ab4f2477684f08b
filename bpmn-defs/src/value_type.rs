//! The Java type of a value, where its JSON doesn't show it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Prints as the name of Camunda's type, perhaps followed by details in braces. That text is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ValueType {
    /// The JSON shows the type.
    #[default]
    Plain,
    String,
    Boolean,
    Short,
    Integer,
    Long,
    Double,
    /// A `java.util.Date`.
    Date,
    /// Joda's `DateTime`, which clients get as a Date.
    JodaDate,
    Bytes,
    File,
    Xml,
    /// A `SpinJsonNode`.
    Spin,
    SpinList,
    /// Jackson's `JsonNode`.
    Jackson,
    JacksonList,
    /// What Jackson's `path` gives for a member that is not there.
    MissingNode,
    Object(Arc<ObjectType>),
}

/// Serialises as the `valueInfo` of Camunda's Object.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectType {
    #[serde(rename = "objectTypeName")]
    pub class: Option<String>,
    #[serde(rename = "serializationDataFormat")]
    pub format: Option<String>,
}

static NAMES: [(&str, ValueType); 17] = [
    ("", ValueType::Plain),
    ("Long", ValueType::Long),
    ("Double", ValueType::Double),
    ("Json", ValueType::Spin),
    ("Date", ValueType::Date),
    ("String", ValueType::String),
    ("Boolean", ValueType::Boolean),
    ("Short", ValueType::Short),
    ("Integer", ValueType::Integer),
    ("Bytes", ValueType::Bytes),
    ("File", ValueType::File),
    ("Xml", ValueType::Xml),
    ("Date{joda}", ValueType::JodaDate),
    ("Json{list}", ValueType::SpinList),
    ("Json{jackson}", ValueType::Jackson),
    ("Json{jacksonList}", ValueType::JacksonList),
    ("Null{missing}", ValueType::MissingNode),
];

/// A longer class name is dropped, because each item of a list would store it.
const MAX_ITEM_CLASS_BYTES: usize = 200;

impl ValueType {
    /// Reads the text that a type prints as.
    pub fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix("Object") {
            Some(info) => serde_json::from_str(info).ok().map(Self::Object),
            None => NAMES.iter().find(|(name, _)| *name == text).map(|(_, known)| known.clone()),
        }
    }

    /// An Object of this Java class, serialised as JSON.
    pub fn object(class: &str) -> Self {
        Self::Object(ObjectType { class: Some(class.into()), format: Some("application/json".into()) }.into())
    }

    pub fn array_list() -> Self {
        Self::object("java.util.ArrayList")
    }

    /// Its name in Camunda's REST API.
    pub fn camunda_name(&self) -> &'static str {
        self.name().split_once('{').map_or(self.name(), |(name, _)| name)
    }

    fn name(&self) -> &'static str {
        NAMES.iter().find(|(_, known)| known == self).map_or("Object", |(name, _)| name)
    }

    pub fn is_date(&self) -> bool {
        matches!(self, Self::Date | Self::JodaDate)
    }

    /// Whether it is a JSON node of Spin's or Jackson's.
    pub fn is_node(&self) -> bool {
        matches!(self, Self::Spin | Self::Jackson | Self::MissingNode)
    }

    /// The type of a member of this list or map. `json` is the member, or just its first character.
    pub fn of_member(&self, json: &str) -> Self {
        match self {
            Self::SpinList => Self::Spin,
            Self::JacksonList => Self::Jackson,
            Self::Spin | Self::Jackson if json.starts_with(['[', '{']) => self.clone(),
            _ => self.class().map_or(Self::Plain, |class| Self::of_instance(member_class(class), json)),
        }
    }

    /// The type of `json` as an instance of `class`. With no class, it is the one that Jackson would choose.
    pub fn of_instance(class: Option<&str>, json: &str) -> Self {
        let class = class.filter(|class| class.len() <= MAX_ITEM_CLASS_BYTES && *class != "java.lang.Object");
        match (json.bytes().next(), class) {
            (Some(b'[' | b'{'), Some(class)) => Self::object(class),
            (Some(b'['), None) => Self::array_list(),
            (Some(b'{'), None) => Self::object("java.util.LinkedHashMap"),
            (Some(b'-' | b'0'..=b'9'), Some("java.lang.Long")) => Self::Long,
            (Some(b'-' | b'0'..=b'9'), Some("java.lang.Double")) => Self::Double,
            _ => Self::Plain,
        }
    }

    pub(crate) fn is_java_collection(&self) -> bool {
        self.class().is_some_and(|class| class.starts_with("java.util."))
    }

    fn class(&self) -> Option<&str> {
        if let Self::Object(object) = self { object.class.as_deref() } else { None }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Object(info) => write!(out, "Object{}", serde_json::to_string(info).or(Err(fmt::Error))?),
            _ => out.write_str(self.name()),
        }
    }
}

impl Serialize for ValueType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// `Line` for `java.util.ArrayList<Line>` and for `java.util.HashMap<java.lang.String,Line>`.
fn member_class(class: &str) -> Option<&str> {
    let (collection, parameters) = class.strip_prefix("java.util.")?.strip_suffix('>')?.split_once('<')?;
    Some(if collection.ends_with("Map") { parameters.split_once(',')?.1.trim() } else { parameters })
}
