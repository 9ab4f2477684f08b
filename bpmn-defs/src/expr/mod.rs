//! The `${...}` and `#{...}` language: Jakarta EL over JSON variables.
#![allow(dead_code)]

mod environment;
mod error;
mod replay;

use std::collections::BTreeSet;

pub use environment::{Change, Environment, NotLoaded, Property, Scope, TaskChange};
pub use error::{BeanCall, EvalError, ParseError};
pub use replay::Replay;

use crate::Json;

/// Text in which `${...}` and `#{...}` are evaluated. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression(std::sync::Arc<str>);

impl Expression {
    /// White space counts as text, so trim what the model does not mean as text.
    pub fn parse(source: &str) -> Result<Self, ParseError> {
        Ok(Self(source.into()))
    }

    /// Text that stands for itself, even if it holds `${`.
    pub fn literal(text: &str) -> Self {
        Self(text.into())
    }

    pub fn source(&self) -> &str {
        &self.0
    }

    /// The text, if there is nothing in it to evaluate.
    pub fn as_literal(&self) -> Option<&str> {
        (!self.0.contains("${") && !self.0.contains("#{")).then_some(&self.0)
    }

    /// The name, if the whole expression is `${name}`.
    pub fn as_name(&self) -> Option<&str> {
        self.0.get(2..)?.strip_suffix('}')
    }

    /// The variables that evaluation may read, or `None` if it computes their names.
    pub fn variables_read(&self) -> Option<BTreeSet<&str>> {
        None
    }

    /// The `name.method` of each call that is a job unless `name` is a variable at run time.
    pub fn bean_calls(&self) -> Vec<String> {
        Vec::new()
    }

    /// A lone `${...}` keeps its value's type; anything else gives text.
    pub fn evaluate(
        &self,
        _environment: &mut dyn Environment,
        _replay: &mut Replay,
    ) -> Result<Value, EvalError> {
        todo!()
    }
}

/// The result of an expression. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Value(Json);

impl Value {
    pub fn from_json(json: &Json) -> Self {
        Self(json.clone())
    }

    /// Dates become RFC 3339 text.
    pub fn to_json(&self) -> Json {
        self.0.clone()
    }

    pub fn is_null(&self) -> bool {
        todo!()
    }

    /// Null is empty, a date is RFC 3339, and a list or a map is JSON.
    pub fn to_text(&self) -> String {
        todo!()
    }

    /// The verdict of a condition: a boolean, or the text `true` or `false`.
    pub fn to_condition(&self) -> Result<bool, EvalError> {
        todo!()
    }

    /// A whole number, or text that spells one.
    pub fn to_integer(&self) -> Result<i64, EvalError> {
        todo!()
    }

    /// The items of a list.
    pub fn to_items(&self) -> Result<Vec<Json>, EvalError> {
        todo!()
    }

    /// Users or groups: the items of a list, or text split at commas. Null names nobody.
    pub fn to_names(&self) -> Vec<String> {
        todo!()
    }
}
