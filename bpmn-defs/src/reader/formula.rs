//! Scripts, conditions, and input and output mappings.

use super::Reader;
use crate::Json;
use crate::fault::quote;
use crate::model::{Formula, Parameter};
use crate::xml::{Item, Namespace};

const JAVASCRIPT: [&str; 5] = ["javascript", "js", "ecmascript", "graal.js", "nashorn"];

impl<'a> Reader<'a> {
    /// The text of `source` as a script. With no language it is JUEL.
    pub(super) fn script(
        &mut self,
        source: &Item,
        language: Option<&Item>,
        resource: Option<&Item>,
    ) -> Option<Formula> {
        let is_javascript = self.is_javascript(language)?;
        if let Some(resource) = resource {
            let what = format!("the script {}, which is outside the model", quote(&resource.text));
            self.unsupported(resource, &what, "Paste the script into the model.");
            None
        } else if source.text.is_empty() {
            self.warn(source, "the script is empty", "Write the script, or remove the element.");
            Some(Formula::Constant(Json::null()))
        } else if is_javascript {
            Some(Formula::JavaScript(source.text.as_str().into()))
        } else {
            self.expression(source).map(Formula::Expression)
        }
    }

    fn is_javascript(&mut self, language: Option<&Item>) -> Option<bool> {
        let Some(language) = language else { return Some(false) };
        let name = language.text.to_ascii_lowercase();
        match name.trim_start_matches("text/").trim_start_matches("application/") {
            "juel" => Some(false),
            name if JAVASCRIPT.contains(&name) => Some(true),
            _ => {
                self.unsupported(
                    language,
                    &format!("scripts in {}", quote(&language.text)),
                    "Rewrite it in JavaScript or as a ${...} expression, or move it into a job handler.",
                );
                None
            }
        }
    }

    /// A vendor's `script` element.
    pub(super) fn inline_script(&mut self, script: &Item) -> Option<Formula> {
        let language = script.attribute("scriptFormat").or(script.attribute("language"));
        self.script(script, language, script.attribute("resource"))
    }

    /// `None` if the condition is empty or at fault.
    pub(super) fn condition(&mut self, condition: &Item) -> Option<Formula> {
        let (language, resource) = (condition.attribute("language"), condition.vendor("resource"));
        match condition.text.as_str() {
            "" if resource.is_none() => return None,
            literal @ ("true" | "false") => return Some(Formula::constant(literal == "true")),
            _ => {}
        }
        let formula = self.script(condition, language, resource)?;
        // Plain text is never true or false, so such a condition could only fail.
        if let Formula::Expression(expression) = &formula
            && let Some(text) = expression.as_literal()
        {
            let remedy =
                "Write it as an expression, such as ${amount > 100}. Weir runs neither FEEL nor XPath.";
            self.refuse(condition, format!("the condition {} is plain text", quote(text)), remedy);
        }
        Some(formula)
    }

    /// The inputs and the outputs of `inputOutput` elements.
    pub(super) fn mappings(
        &mut self,
        lists: impl Iterator<Item = &'a Item>,
    ) -> (Vec<Parameter>, Vec<Parameter>) {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for list in lists {
            inputs.extend(list.all("inputParameter").filter_map(|input| self.parameter(input)));
            outputs.extend(list.all("outputParameter").filter_map(|output| self.parameter(output)));
        }
        (inputs, outputs)
    }

    fn parameter(&mut self, parameter: &'a Item) -> Option<Parameter> {
        let value = self.content(parameter);
        Some(Parameter { name: self.required(parameter, "name")?.to_text(), value: value? })
    }

    /// The value inside a parameter, a list's value or a map's entry.
    fn content(&mut self, holder: &'a Item) -> Option<Formula> {
        match holder.children.iter().find(|child| child.namespace == Namespace::Vendor) {
            Some(value) => self.structured(value),
            None if holder.text.is_empty() => Some(Formula::Constant(Json::null())),
            None => self.template(holder),
        }
    }

    fn structured(&mut self, value: &'a Item) -> Option<Formula> {
        let formula = match value.name() {
            "script" => self.inline_script(value),
            "value" => self.content(value),
            "null" => Some(Formula::Constant(Json::null())),
            "list" => {
                let items = value.children.iter().filter(|child| child.namespace == Namespace::Vendor);
                Some(Formula::List(items.filter_map(|item| self.structured(item)).collect()))
            }
            "map" => {
                let entries = value.all("entry").filter_map(|entry| {
                    let content = self.content(entry);
                    let key = self.required(entry, "key")?;
                    Some((self.name(key), content?))
                });
                Some(Formula::Map(entries.collect()))
            }
            // It stays unread, so `check_unread` refuses it.
            _ => return None,
        };
        value.mark_read();
        formula
    }
}
