//! User tasks and forms.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Setting, TaskListeners};
use crate::expr::Expression;

pub const DEFAULT_TASK_PRIORITY: i32 = 50;

#[derive(Debug)]
pub struct UserTask {
    /// The element's name as a text template.
    pub name: Option<Expression>,
    pub description: Option<Expression>,
    pub assignee: Option<Expression>,
    /// Each gives one name, names separated by commas, or a list.
    pub candidate_users: Vec<Expression>,
    pub candidate_groups: Vec<Expression>,
    /// Gives a date, or a duration from the task's creation.
    pub due: Option<Expression>,
    pub follow_up: Option<Expression>,
    /// `None` is [`DEFAULT_TASK_PRIORITY`].
    pub priority: Option<Setting<i32>>,
    pub form: Form,
    pub listeners: TaskListeners,
}

#[derive(Debug, Default)]
pub struct Form {
    pub key: Option<Expression>,
    pub fields: Vec<FormField>,
    /// On a start event, the field whose value is the business key if none is given.
    pub business_key_field: Option<String>,
}

/// Serialises as clients see it, but for `label` and `defaultValue`, which have to be evaluated.
#[derive(Debug, Serialize)]
pub struct FormField {
    pub id: String,
    #[serde(skip)]
    pub label: Option<Expression>,
    /// `string`, `long`, `boolean`, `date`, `enum` or a custom type.
    #[serde(rename = "type")]
    pub field_type: String,
    #[serde(skip)]
    pub default: Option<Expression>,
    /// The choices of an `enum`.
    pub values: Vec<FormChoice>,
    /// `required`, `readonly`, `min` and so on, with their settings.
    pub constraints: BTreeMap<String, Option<String>>,
    pub properties: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct FormChoice {
    pub id: String,
    pub name: Option<String>,
}
