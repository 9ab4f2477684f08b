//! How a command fails: a message, and an exit code by which a script can tell whether to retry.

use std::process::ExitCode;

use weir_client::{Choice, Error, Problem};

use crate::output::table::{Columns, Table, columns};

/// Clap exits with 2 for wrong arguments.
const FAILED: u8 = 1;
const UNAVAILABLE: u8 = 3;
const NOT_ALLOWED: u8 = 4;
const NOT_FOUND: u8 = 5;
const CONFLICT: u8 = 6;

/// A failure that the command finds by itself, and that a dispatcher would otherwise have found.
#[derive(Debug, thiserror::Error)]
pub enum Missing {
    #[error(
        "there is no token for that dispatcher: set WEIR_TOKEN, or start `weir up` and give this command the same --data"
    )]
    Token,
    #[error("that process or version is not deployed")]
    Definition,
}

/// The dispatcher's answer, if that is what the command failed of.
pub fn problem(error: &anyhow::Error) -> Option<&Problem> {
    match error.downcast_ref()? {
        Error::Problem(problem) => Some(problem),
        _ => None,
    }
}

pub fn message(error: &anyhow::Error) -> String {
    let columns: Columns<Choice> = columns![element_id = "ELEMENT", task_id = "TASK", assignee];
    match problem(error).filter(|problem| !problem.choices.is_empty()) {
        Some(problem) => format!("{error:#}\n{}", Table::of(&problem.choices, columns)),
        None => format!("{error:#}"),
    }
}

pub fn code(error: &anyhow::Error) -> ExitCode {
    ExitCode::from(match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Error::Problem(problem)), _) => match problem.status.as_u16() {
            408 | 429 | 502..=504 => UNAVAILABLE,
            401 | 403 => NOT_ALLOWED,
            // A wrong URL must not pass for a missing instance.
            404 if problem.code.as_ref().is_some_and(|code| code != "no_such_route") => NOT_FOUND,
            409 => CONFLICT,
            _ => FAILED,
        },
        (Some(Error::NoAnswer { .. }), _) => UNAVAILABLE,
        (_, Some(Missing::Token)) => NOT_ALLOWED,
        (_, Some(Missing::Definition)) => NOT_FOUND,
        _ => FAILED,
    })
}
