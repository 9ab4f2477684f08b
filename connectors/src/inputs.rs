//! A task's own inputs. Other variables are never read, so that one named `url` or `headers`
//! changes no call. A constant in a model is text, so text is taken for numbers and lists too.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::SignedDuration;
use weir_engine::{Json, Variables};
use weir_worker::{Failure, Job};

#[derive(Clone, Copy)]
pub(super) struct Inputs<'a>(pub &'a Job);

impl<'a> Inputs<'a> {
    /// `None` also for null and for empty text, which is what a modeller leaves in an unused field.
    pub fn json(self, name: &str) -> Option<&'a Json> {
        let input = &self.0.input;
        let value = input.variables.get(name).filter(|_| input.inputs.contains_key(name));
        value.filter(|value| !matches!(value.as_str(), "null" | r#""""#))
    }

    /// The input as the model has it, with `*` for each expression.
    pub fn outline(self, name: &str) -> Option<String> {
        self.outline_with(name, "*")
    }

    pub fn outline_with(self, name: &str, gap: &str) -> Option<String> {
        Some(self.0.input.inputs.get(name)?.as_ref()?.outline(gap))
    }

    pub fn text(self, name: &str) -> Option<String> {
        self.json(name).map(text)
    }

    pub fn required(self, name: &str) -> Result<String, Failure> {
        let given = self.text(name).map(|text| text.trim().to_owned());
        given.ok_or_else(|| Failure::incident(format_args!("{} needs the input `{name}`", self.0.job_type)))
    }

    pub fn flag(self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
    }

    /// `expected` describes what `read` takes.
    pub fn parsed<T>(
        self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        self.text(name).map(|text| read(text.trim()).ok_or_else(|| self.wrong(name, expected))).transpose()
    }

    pub fn duration(self, name: &str) -> Result<Option<Duration>, Failure> {
        self.parsed(name, "a length of time, such as 30, 90s or PT5M", |text| {
            let length = match text.parse() {
                Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
                Err(_) => text.parse::<SignedDuration>().ok()?.try_into().ok(),
            };
            length.filter(|length| !length.is_zero())
        })
    }

    /// A list, or text with commas.
    pub fn list(self, name: &str) -> Vec<String> {
        let Some(value) = self.json(name) else { return Vec::new() };
        let items: Vec<String> = match value.parse::<Vec<Json>>() {
            Ok(items) => items.iter().map(text).collect(),
            Err(_) => text(value).split(',').map(Into::into).collect(),
        };
        items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect()
    }

    pub fn map(self, name: &str) -> Result<Variables, Failure> {
        self.json(name).map_or(Ok(Variables::new()), |map| map.parse().map_err(|_| self.wrong(name, "a map")))
    }

    /// A map with its values as text, and without its nulls.
    pub fn texts(self, name: &str) -> Result<BTreeMap<String, String>, Failure> {
        let entries = self.map(name)?.into_iter().filter(|(_, value)| *value != Json::null());
        Ok(entries.map(|(key, value)| (key, text(&value))).collect())
    }

    /// It doesn't quote the value, which may be confidential.
    pub fn wrong(self, name: &str, expected: &str) -> Failure {
        Failure::incident(format_args!("{} expects its input `{name}` to be {expected}", self.0.job_type))
    }
}

fn text(value: &Json) -> String {
    value.parse().unwrap_or_else(|_| value.as_str().to_owned())
}
