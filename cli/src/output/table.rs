//! Aligned columns for people.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::output::terminal;

/// One long value must not push every row's later columns off the screen.
const WIDEST_PADDING: usize = 48;

/// The heading of each column, and how to get its cell from an item.
pub type Columns<T> = &'static [(&'static str, fn(&T) -> String)];

/// The [`Columns`] for these fields. A heading is the field's name in capitals, or else as given: `due_at = "DUE"`.
macro_rules! columns {
    ($($field:ident $(= $heading:literal)?),* $(,)?) => {
        // Of a given heading and the name, the first counts.
        &[$(([$($heading,)? stringify!($field)][0], |it| $crate::output::table::cell(&it.$field))),*]
    };
}
pub(crate) use columns;

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut table = Self::default();
        table.row(headings);
        table
    }

    /// A row for each item.
    pub fn of<'a, T: 'static>(items: impl IntoIterator<Item = &'a T>, columns: Columns<T>) -> Self {
        let mut table =
            Self::new(columns.iter().map(|(heading, _)| heading.replace('_', " ").to_uppercase()));
        for item in items {
            table.row(columns.iter().map(|(_, cell)| cell(item)));
        }
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|text| terminal::line(text.as_ref())).collect());
    }
}

/// A value as the API spells it, without JSON's punctuation.
pub fn cell(value: &impl Serialize) -> String {
    match json!(value) {
        Value::Null => "-".into(),
        Value::String(text) => text,
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        Value::Number(number) if number.is_f64() => format!("{:.2}", number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or_default()];
        for row in &self.rows {
            for (width, text) in widths.iter_mut().zip(row) {
                *width = text.width().min(WIDEST_PADDING).max(*width);
            }
        }
        let padded =
            |(text, width): (&String, &usize)| text.clone() + &" ".repeat(width.saturating_sub(text.width()));
        let line = |row: &Vec<String>| row.iter().zip(&widths).map(padded).collect::<Vec<_>>().join("  ");
        let lines: Vec<_> = self.rows.iter().map(|row| line(row).trim_end().to_owned()).collect();
        formatter.write_str(&lines.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_under_wide_characters_and_missing_values() {
        let items = [(json!("审批\n"), Some(["a", "b"])), (json!(0.256), None)];
        let table = Table::of(&items, &[("NAME", |it| cell(&it.0)), ("GROUPS", |it| cell(&it.1))]);
        assert_eq!(table.to_string(), "NAME    GROUPS\n审批\\n  a, b\n0.26    -");
    }
}
