//! Gives every flag a `WEIR_*` variable and a key in the TOML file.
//!
//! The flag wins over the variable, that over the command's table, and that over the keys outside it.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, Command, FromArgMatches};
use toml::{Table, Value};

const FILE_FLAG: &str = "config";

/// Reads the process's arguments. On a usage error it exits, as clap does.
pub fn parse<T: FromArgMatches>(command: fn() -> Command) -> anyhow::Result<T> {
    let first_look = configure(command(), &Table::new()).ignore_errors(true).try_get_matches();
    let path = first_look.ok().and_then(|matches| matches.get_one::<PathBuf>(FILE_FLAG).cloned());
    let file = match &path {
        Some(path) => read(path, &command()).with_context(|| format!("can't use {}", path.display()))?,
        None => Table::new(),
    };
    let matches = configure(command(), &file).try_get_matches().unwrap_or_else(|mut error| {
        hide_urls(&mut error);
        let _ = error.print();
        if matches!(error.kind(), ErrorKind::ValueValidation | ErrorKind::InvalidValue) {
            let file = path.map(|path| format!(" or from {}", path.display())).unwrap_or_default();
            eprintln!("A value that is not on the command line comes from the flag's WEIR_* variable{file}.");
        }
        std::process::exit(error.exit_code())
    });
    Ok(T::from_arg_matches(&matches)?)
}

/// A URL that was typed in the wrong place may hold a password.
fn hide_urls(error: &mut clap::Error) {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand] {
        if let Some(ContextValue::String(text)) = error.get(kind)
            && let Some((scheme, _)) = text.split_once("://")
        {
            error.insert(kind, ContextValue::String(format!("{scheme}://...")));
        }
    }
}

fn read(path: &Path, command: &Command) -> anyhow::Result<Table> {
    let text = std::fs::read_to_string(path)?;
    // The parser's own message quotes the line, which may hold a password.
    let table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow::anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })?;
    checked(table, command, &command.get_arguments().filter_map(Arg::get_long).collect::<Vec<_>>())
}

/// Spells keys as their flags, and refuses any that would have no effect.
fn checked(table: Table, command: &Command, global: &[&str]) -> anyhow::Result<Table> {
    let entries = table.into_iter().map(|(key, value)| {
        let key = key.replace('_', "-");
        let value = match (value, command.find_subcommand(&key)) {
            (Value::Table(inner), Some(subcommand)) => checked(inner, subcommand, global)?.into(),
            (Value::Table(_), None) => bail!("[{key}]: `{}` has no such command", command.get_name()),
            (value, _) => {
                let flags = flags_named(command, &key);
                if flags.is_empty() && !global.contains(&key.as_str()) {
                    bail!("{key}: `{}` has no flag --{key}", command.get_name());
                }
                if value.is_array() && !flags.into_iter().any(is_repeatable) {
                    bail!("{key}: expected one value, found a list");
                }
                value
            }
        };
        Ok((key, value))
    });
    entries.collect()
}

fn flags_named<'a>(command: &'a Command, name: &str) -> Vec<&'a Arg> {
    let own = command.get_arguments().filter(|flag| flag.get_long() == Some(name));
    own.chain(command.get_subcommands().flat_map(|subcommand| flags_named(subcommand, name))).collect()
}

fn is_repeatable(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}

fn configure(command: Command, file: &Table) -> Command {
    let global: Vec<_> = command.get_arguments().filter(|flag| flag.is_global_set()).cloned().collect();
    command.mut_args(|flag| configure_flag(flag, file)).mut_subcommands(|subcommand| {
        let mut scope = file.clone();
        scope.extend(file.get(subcommand.get_name()).and_then(Value::as_table).cloned().unwrap_or_default());
        configure(subcommand.args(&global), &scope)
    })
}

fn configure_flag(mut flag: Arg, file: &Table) -> Arg {
    let Some(name) = flag.get_long().map(str::to_owned) else { return flag };
    let variable = format!("WEIR_{}", name.to_uppercase().replace('-', "_"));
    let mut values = file.get(&name).filter(|value| !value.is_table()).map(texts);
    match std::env::var(&variable) {
        // Compose files and unit templates leave unused variables empty.
        Ok(text) if text.is_empty() => {}
        Ok(text) if is_repeatable(&flag) => {
            let items = text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty());
            values = Some(items.map(str::to_owned).collect());
        }
        _ => flag = flag.env(variable).hide_env_values(true),
    }
    let is_switch = matches!(flag.get_action(), ArgAction::SetTrue);
    if is_switch {
        flag = flag.value_parser(BoolishValueParser::new());
    }
    match values {
        // Help must not show them: they may be secrets.
        Some(values) => flag.default_values(values).hide_default_value(!is_switch).required(false),
        None => flag,
    }
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        other => vec![other.to_string()],
    }
}
