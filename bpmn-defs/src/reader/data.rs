//! Data objects that carry a first value.

use serde_json::{Number, Value};

use super::Reader;
use super::definitions::look_up;
use crate::Json;
use crate::ValueType;
use crate::model::{Formula, Parameter};
use crate::time;
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn data_objects(&mut self, container: &'a Item) -> Vec<Parameter> {
        container.all("dataObject").filter_map(|object| self.data_object(object)).collect()
    }

    fn data_object(&mut self, object: &'a Item) -> Option<Parameter> {
        let value = object.extensions("value").find_map(Item::filled)?;
        let name = self.required(object, "name")?.to_text();
        let text = value.text.as_str();
        let type_name = self.type_name(object);
        let (typed, expected) = match type_name {
            "int" | "integer" | "long" | "short" => {
                (text.parse::<i64>().ok().map(Value::from), "a whole number")
            }
            "double" | "float" | "decimal" => (text.parse::<Number>().ok().map(Value::from), "a number"),
            "boolean" => (Some(self.flag(Some(value), false).into()), ""),
            "json" => (serde_json::from_str(text).ok(), "JSON"),
            _ => (Some(text.into()), ""),
        };
        if typed.is_none() {
            self.unexpected(value, expected);
        }
        let value_type = match type_name {
            "long" => ValueType::Long,
            "double" | "float" | "decimal" => ValueType::Double,
            "json" => ValueType::Spin,
            "datetime" | "dateTime" | "date" if time::parse_date(text).is_ok() => ValueType::Date,
            _ => ValueType::Plain,
        };
        Some(Parameter { name, value: Formula::Constant(Json::from(typed?).with_type(value_type)) })
    }

    /// `itemSubjectRef` names an XML Schema type, or an item definition that does.
    fn type_name(&self, object: &'a Item) -> &'a str {
        let Some(subject) = object.attribute("itemSubjectRef") else { return "" };
        let structure = look_up(&self.definitions, subject).and_then(|item| item.attribute("structureRef"));
        let qualified = &structure.unwrap_or(subject).text;
        qualified.split_once(':').map_or(qualified, |(_, local)| local)
    }
}
