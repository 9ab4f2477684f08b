//! Process variables on the command line.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Context;
use serde_json::{Map, Value};

#[derive(clap::Args)]
pub struct Variables {
    /// A variable. The value is JSON if it reads as JSON, and text otherwise
    #[arg(value_name = "NAME=VALUE")]
    assignments: Vec<Assignment>,
    /// A file with a JSON object of variables, or `-` for standard input
    #[arg(long, value_name = "FILE")]
    variables: Option<PathBuf>,
}

impl Variables {
    /// An assignment wins over the file.
    pub fn read(self) -> anyhow::Result<Map<String, Value>> {
        let read = |path: PathBuf| {
            read_object(&path).with_context(|| format!("can't read variables from {}", path.display()))
        };
        let mut variables = self.variables.map(read).transpose()?.unwrap_or_default();
        variables.extend(object(self.assignments));
        Ok(variables)
    }
}

fn read_object(path: &std::path::Path) -> anyhow::Result<Map<String, Value>> {
    let is_input = path.as_os_str() == "-";
    let text =
        if is_input { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(path) }?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
}

#[derive(Clone)]
pub struct Assignment(String, Value);

/// JSON if it reads as JSON, and text otherwise.
pub fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

pub fn object(assignments: Vec<Assignment>) -> Map<String, Value> {
    assignments.into_iter().map(|Assignment(name, value)| (name, value)).collect()
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) =
            text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
        Ok(Self(name.into(), self::value(value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_json_if_it_can_be_and_keeps_every_digit() {
        let texts =
            ["a=0.10", "b=007", r#"c="7""#, "d=x=y", "e=", "f=[true]", "g=123456789012345678901234567890"];
        let variables = object(texts.map(|text| text.parse().unwrap()).into());
        assert_eq!(
            Value::from(variables).to_string(),
            r#"{"a":0.10,"b":"007","c":"7","d":"x=y","e":"","f":[true],"g":123456789012345678901234567890}"#
        );
        assert!("=1".parse::<Assignment>().is_err() && "a".parse::<Assignment>().is_err());
    }
}
