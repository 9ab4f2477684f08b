//! What a form's field accepts: its type, its constraints, and whether people may read and write it.

mod constraints;
mod field_type;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

pub(crate) use constraints::is_unusable_bound;
pub use field_type::is_same_date;

use crate::Variables;
use crate::expr::Expression;
use crate::model::{Form, FormField};

/// The constraints that Activiti's and Flowable's attributes become.
pub const REQUIRED: &str = "required";
pub const READ_ONLY: &str = "readonly";
pub const UNREADABLE: &str = "hidden";

impl Form {
    /// Each field under its variable's name, and under its id unless that is another's variable.
    /// Of several fields for one variable, a writable one counts.
    pub fn fields_by_name(&self) -> HashMap<&str, &FormField> {
        let (writable, read_only): (Vec<_>, Vec<_>) =
            self.fields.iter().partition(|field| field.is_writable());
        let by_variable = read_only.into_iter().chain(writable).map(|field| (field.variable(), field));
        self.fields.iter().map(|field| (field.id.as_str(), field)).chain(by_variable).collect()
    }

    /// The variables behind the fields that are not readable.
    pub fn unreadable_variables(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for field in self.fields.iter().filter(|field| !field.is_readable()) {
            names.insert(field.variable().to_owned());
            if let Some(Ok(shown)) = field.properties.get("expression").map(|it| Expression::parse(it)) {
                names.extend(shown.variables_read().into_iter().flatten().map(str::to_owned));
            }
        }
        names
    }

    /// The variables of a sender who is not held to the form: those that fit a field get its type.
    pub fn with_types(&self, sent: &Variables) -> Variables {
        let mut variables = sent.clone();
        for field in &self.fields {
            if let Some(value) = variables.get_mut(field.variable())
                && let Some(typed) = field.convert_undeclared(value)
            {
                *value = typed;
            }
        }
        variables
    }
}

impl FormField {
    /// The variable that the field shows and sets.
    pub fn variable(&self) -> &str {
        self.properties.get("variable").unwrap_or(&self.id)
    }

    pub fn is_required(&self) -> bool {
        self.constraints.contains_key(REQUIRED)
    }

    pub fn is_writable(&self) -> bool {
        !self.constraints.contains_key(READ_ONLY)
    }

    pub fn is_readable(&self) -> bool {
        !self.constraints.contains_key(UNREADABLE)
    }
}
