//! Form keys, Camunda's form fields, and Activiti's and Flowable's form properties.

use std::collections::BTreeMap;

use super::Reader;
use crate::model::{Form, FormChoice, FormField};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn form(&mut self, element: &'a Item) -> Form {
        let key = element.vendor("formKey").or(element.vendor("formRef"));
        let data = element.extensions("formData").next();
        let fields = data.into_iter().flat_map(|data| data.all("formField"));
        Form {
            key: self.optional_expression(key),
            fields: fields
                .chain(element.extensions("formProperty"))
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
            constraints.extend(text(constraint, "name").map(|name| (name, config)));
        }
        for (attribute, usual, constraint) in
            [("required", false, "required"), ("writable", true, "readonly"), ("readable", true, "hidden")]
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
