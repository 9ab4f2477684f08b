//! Aligned columns for people.

use std::fmt;

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::output::terminal;

/// One long value must not push every row's later columns off the screen.
const WIDEST_PADDING: usize = 48;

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

    /// A row for each item of an array. A column is a heading and the JSON pointer of its values.
    pub fn of(items: &Value, columns: &[(&str, &str)]) -> Self {
        let mut table = Self::new(columns.iter().map(|(heading, _)| heading));
        for item in items.as_array().into_iter().flatten() {
            table.row(columns.iter().map(|(_, pointer)| cell(item.pointer(pointer).unwrap_or_default())));
        }
        table
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|text| terminal::line(text.as_ref())).collect());
    }
}

/// A value without JSON's punctuation.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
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
    use serde_json::json;

    use super::*;

    #[test]
    fn columns_line_up_under_wide_characters_and_missing_values() {
        let items = json!([{ "name": "审批\n", "groups": ["a", "b"] }, { "name": 0.256 }]);
        let table = Table::of(&items, &[("NAME", "/name"), ("GROUPS", "/groups")]);
        assert_eq!(table.to_string(), "NAME    GROUPS\n审批\\n  a, b\n0.26    -");
    }
}
