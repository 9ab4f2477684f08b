//! BPMN 2.0 XML read into a validated model, and its expression language.

/// Defines one test for each `name: table`, which passes the table to the function `check`.
#[cfg(test)]
macro_rules! table_tests {
    ($check:ident; $($(#[$doc:meta])* $name:ident: $table:literal)*) => {$(
        $(#[$doc])*
        #[test]
        fn $name() {
            $check($table);
        }
    )*};
}

pub mod assignment;
pub mod expr;
mod fault;
pub mod form;
mod json;
pub mod model;
mod reader;
pub mod time;
mod value_type;
mod xml;

pub use fault::Fault;
pub use json::{Json, Variables};
pub use model::{ElementIndex, Process};
pub use reader::{Document, check_syntax, read, read_stored};
pub use value_type::{ObjectType, ValueType};
pub use xml::{MAX_FILE_BYTES, decode};
