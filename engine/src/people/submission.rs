//! Decides which of the variables that come with a task's command are set, and in which types.
//!
//! A task user is held to the task's form. Anybody else is trusted with the whole instance.

use std::collections::HashMap;

use bpmn_defs::form::is_same_date;
use bpmn_defs::model::{Form, FormField};
use bpmn_defs::{Json, ValueType, Variables};
use serde::Deserialize;

use super::form_of;
use crate::elements::SKIP_SWITCHES;
use crate::run::Run;
use crate::state::{TaskState, TokenId};
use crate::text::abridge;
use crate::types::{Actor, CommandError, LoadError, Rejection};

/// A variable with one of these names would take the place of what expressions know by it.
const BUILT_IN_NAMES: [&str; 2] = ["authenticatedUserId", "currentTenantId"];

pub(super) struct Submission<'r, 'a> {
    run: &'r Run<'a>,
    token: TokenId,
    form: &'a Form,
    by: &'r Actor,
    /// The default of each field by its id, as it was worked out when the task was created.
    defaults: HashMap<String, Json>,
}

impl<'r, 'a> Submission<'r, 'a> {
    pub fn new(run: &'r Run<'a>, token: TokenId, task: &TaskState, by: &'r Actor) -> Self {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Shown {
            id: String,
            default_value: Option<Json>,
        }
        let shown = task.form_fields.as_ref().filter(|_| by.limited_to.is_some());
        let shown: Vec<Shown> = shown.and_then(|fields| fields.parse().ok()).unwrap_or_default();
        let defaults = shown.into_iter().filter_map(|it| Some((it.id, it.default_value?))).collect();
        Self { run, token, form: form_of(run.process, &run.state.tokens[token]), by, defaults }
    }

    /// What is taken of the variables that were sent. The form may still be incomplete.
    pub fn draft(&self, sent: &Variables) -> Result<Variables, CommandError> {
        let accepted = match (&self.by.limited_to, &self.form.fields[..]) {
            (None, _) => self.form.with_types(sent),
            (Some(_), []) => self.without_form(sent)?,
            (Some(_), _) => self.by_form(sent)?,
        };
        self.run.admit(&accepted)?;
        Ok(accepted)
    }

    /// Completes a [draft](Self::draft). A task user's fields that have no value get their defaults.
    pub fn complete(&self, mut accepted: Variables) -> Result<Variables, CommandError> {
        if self.by.limited_to.is_none() {
            return Ok(accepted);
        }
        let matters = |field: &&FormField| field.is_required() || self.defaults.contains_key(&field.id);
        self.load(self.form.fields.iter().filter(matters).map(FormField::variable))?;
        for field in self.form.fields.iter().filter(matters) {
            let name = field.variable();
            let mut value =
                accepted.get(name).cloned().map_or_else(|| self.stored(name), |it| Ok(Some(it)))?;
            if value.is_none() {
                value = self.default_of(field);
                accepted.extend(value.clone().map(|default| (name.to_owned(), default)));
            }
            let is_blank = value.is_none_or(|value| matches!(value.as_str(), "null" | "\"\""));
            if is_blank && field.is_required() && field.is_writable() {
                return Err(misfit(field, "a value, since it is required").into());
            }
        }
        self.run.admit(&accepted)?;
        Ok(accepted)
    }

    /// Clients may send back all that they were shown, so what is unchanged is passed over.
    fn by_form(&self, sent: &Variables) -> Result<Variables, CommandError> {
        let (fields, unreadable) = (self.form.fields_by_name(), self.form.unreadable_variables());
        let is_writable = |name: &&str| fields.get(name).is_some_and(|field| field.is_writable());
        self.load(sent.keys().map(String::as_str).filter(|name| !is_writable(name)))?;
        let mut accepted = Variables::new();
        for (name, value) in sent {
            let field = fields.get(name.as_str()).copied();
            let variable = field.map_or(name.as_str(), FormField::variable);
            if let Some(field) = field.filter(|field| field.is_writable()) {
                accepted.insert(variable.to_owned(), self.fit(field, value)?);
            } else if unreadable.contains(variable) || !self.is_unchanged(variable, field, value)? {
                let reason =
                    if field.is_some() { "it is read-only" } else { "the task's form has no such field" };
                return Err(not_writable(name, reason).into());
            }
        }
        Ok(accepted)
    }

    fn fit(&self, field: &FormField, value: &Json) -> Result<Json, CommandError> {
        if value.is_transient() {
            return Err(misfit(field, "a value that is not transient").into());
        }
        // Forms have no type for lists and maps, so models show them in text fields.
        let is_structured = |value: &Json| value.as_str().starts_with(['[', '{']);
        let keeps_structure = field.field_type == "string"
            && is_structured(value)
            && self.shown(field.variable(), Some(field))?.is_some_and(|shown| is_structured(&shown));
        let typed = if keeps_structure { Ok(value.clone()) } else { field.convert(value) };
        let checked = typed.and_then(|typed| field.check_bounds(&typed).map(|()| typed));
        Ok(checked.map_err(|expected| misfit(field, &expected))?)
    }

    fn without_form(&self, sent: &Variables) -> Result<Variables, CommandError> {
        let assigning = self.by.assigning.as_ref();
        let may_assign = |name: &&str| assigning.is_none_or(|assigning| assigning.may_contain(name));
        self.load(sent.keys().map(String::as_str).filter(may_assign))?;
        let mut accepted = Variables::new();
        for (name, value) in sent {
            let name = name.as_str();
            let is_reserved = assigning.is_some_and(|assigning| assigning.reserved.contains(name))
                || BUILT_IN_NAMES.iter().chain(&SKIP_SWITCHES).any(|reserved| *reserved == name);
            let is_protected = match self.run.state.holder(self.token, name) {
                None => is_reserved,
                Some(scope) if self.run.state.tokens[scope].locals.is_entered(name) => false,
                Some(_) if is_reserved || !may_assign(&name) => is_reserved,
                Some(_) => {
                    self.stored(name)?.is_some_and(|old| assigning.is_none_or(|it| it.contains(name, &old)))
                }
            };
            if !is_protected {
                accepted.insert(name.to_owned(), value.clone());
            } else if !self.is_unchanged(name, None, value)? {
                let reason = "the model reads it to assign tasks, and the task has no form field for it";
                return Err(not_writable(name, reason).into());
            }
        }
        Ok(accepted)
    }

    fn is_unchanged(&self, name: &str, field: Option<&FormField>, sent: &Json) -> Result<bool, LoadError> {
        let shown = self.shown(name, field)?.unwrap_or_else(Json::null);
        let typed = |value: &Json| field.and_then(|field| field.convert(value).ok()).unwrap_or(value.clone());
        Ok(is_same(&typed(&shown), &typed(sent)))
    }

    /// What a form shows at first: the variable, or else the field's default.
    fn shown(&self, name: &str, field: Option<&FormField>) -> Result<Option<Json>, LoadError> {
        Ok(self.stored(name)?.or_else(|| self.default_of(field?)))
    }

    /// Null counts as no value.
    fn stored(&self, name: &str) -> Result<Option<Json>, LoadError> {
        Ok(self.run.state.variable(self.token, name)?.filter(|value| value.as_str() != "null"))
    }

    fn default_of(&self, field: &FormField) -> Option<Json> {
        self.defaults.get(&field.id).map(|default| field.typed_default(default))
    }

    /// Asks for all large values at once, since each request for more runs the step anew.
    fn load<'n>(&self, names: impl Iterator<Item = &'n str>) -> Result<(), LoadError> {
        let state = &self.run.state;
        let part = |name| state.tokens[state.holder(self.token, name)?].locals.part(name);
        state.parts.require(names.filter_map(part))
    }
}

/// Notes that a task user has set these variables, so that task users may change them again.
pub(super) fn note_entered(run: &mut Run, token: TokenId, variables: &Variables, by: &Actor) {
    for name in variables.keys().filter(|_| by.limited_to.is_some()) {
        if let Some(scope) = run.state.holder(token, name) {
            run.state.tokens[scope].locals.mark_entered(name);
        }
    }
}

/// Clients change white space, the order of keys, and the spelling of numbers and dates.
fn is_same(shown: &Json, sent: &Json) -> bool {
    use serde_json::Value::{Number, String};
    match (shown.parse(), sent.parse()) {
        (Ok(Number(one)), Ok(Number(other))) if one.is_f64() || other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Ok(String(one)), Ok(String(other))) if *sent.value_type() == ValueType::Date => {
            one == other || is_same_date(&one, &other)
        }
        (Ok(one), Ok(other)) => one == other,
        _ => shown.as_str() == sent.as_str(),
    }
}

fn misfit(field: &FormField, expected: &str) -> Rejection {
    Rejection::Invalid(format!("the form's field `{}`: expected {expected}", abridge(&field.id, 80)))
}

pub(super) fn not_writable(name: &str, reason: &str) -> Rejection {
    Rejection::NotWritable(format!("a task user can't set the variable `{}`: {reason}", abridge(name, 80)))
}
