//! What a form's field accepts: its type, its constraints, and whether people may read and write it.

mod constraints;
mod field_type;
#[cfg(test)]
mod tests;

pub(crate) use constraints::is_unusable_bound;

use crate::model::FormField;

/// The constraints that Activiti's and Flowable's attributes become.
pub const REQUIRED: &str = "required";
pub const READ_ONLY: &str = "readonly";
pub const UNREADABLE: &str = "hidden";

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
