//! Form keys, Camunda's form fields, and Activiti's and Flowable's form properties.

use std::collections::BTreeMap;

use super::Reader;
use crate::form::{READ_ONLY, REQUIRED, UNREADABLE, is_unusable_bound};
use crate::model::{Form, FormChoice, FormField};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn form(&mut self, xml: &'a Item) -> Form {
        let key = xml.vendor("formKey").or(xml.vendor("formRef"));
        let data = xml.extensions("formData").next();
        let fields = data.into_iter().flat_map(|data| data.all("formField"));
        Form {
            key: self.optional_expression(key),
            fields: fields
                .chain(xml.extensions("formProperty"))
                .filter_map(|field| self.form_field(field))
                .collect(),
            business_key_field: data.and_then(|data| data.attribute("businessKey")).map(Item::to_text),
        }
    }

    fn form_field(&mut self, field: &'a Item) -> Option<FormField> {
        let text = |item: &Item, name| item.attribute(name).map(Item::to_text);
        let mut constraints = BTreeMap::new();
        for constraint in field.all("validation").flat_map(|list| list.all("constraint")) {
            let config = text(constraint, "config");
            let Some(name) = text(constraint, "name") else { continue };
            if is_unusable_bound(&name, config.as_deref()) {
                let message = format!("the `{name}` is not a number, so no task user can fill in the field");
                self.warn(constraint, message, "Write a number as its config.");
            } else if name == "validator" {
                let remedy = "Check the value in a `complete` listener or a later task.";
                self.warn(constraint, "a custom validator is not run", remedy);
            }
            constraints.insert(name, config);
        }
        for (attribute, usual, constraint) in
            [("required", false, REQUIRED), ("writable", true, READ_ONLY), ("readable", true, UNREADABLE)]
        {
            if self.flag(field.attribute(attribute), usual) != usual {
                constraints.insert(constraint.to_owned(), None);
            }
        }
        let mut properties = BTreeMap::new();
        for property in field.all("properties").flat_map(|list| list.all("property")) {
            properties.extend(text(property, "id").or(text(property, "name")).zip(text(property, "value")));
        }
        for name in ["datePattern", "variable", "expression"] {
            properties.extend(text(field, name).map(|value| (name.to_owned(), value)));
        }
        if let Some(name) = properties.get("expression").and_then(|source| lone_variable(source)) {
            properties.entry("variable".to_owned()).or_insert(name);
        }
        let choices = field.all("value").filter_map(|choice| {
            Some(FormChoice { id: self.required(choice, "id")?.to_text(), name: text(choice, "name") })
        });
        Some(FormField {
            values: choices.collect(),
            label: field.attribute("label").or(field.attribute("name")).map(|label| self.prose(label)),
            field_type: text(field, "type").unwrap_or_else(|| "string".to_owned()),
            default: self.optional_expression(field.attribute("defaultValue").or(field.attribute("default"))),
            constraints,
            properties,
            id: self.required(field, "id")?.to_text(),
        })
    }
}

/// A form property with the expression `${name}` shows and sets that variable.
fn lone_variable(expression: &str) -> Option<String> {
    let name = expression.strip_prefix(['$', '#'])?.strip_prefix('{')?.strip_suffix('}')?.trim();
    let is_name =
        name.starts_with(char::is_alphabetic) && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    is_name.then(|| name.to_owned())
}
