//! Exit codes, by which a script can tell whether to retry, give up or go on.

use std::process::ExitCode;

use weir_client::{NoAnswer, Refusal};

/// Clap exits with 2 for wrong arguments.
const FAILED: u8 = 1;
const UNAVAILABLE: u8 = 3;
const NOT_ALLOWED: u8 = 4;
const NOT_FOUND: u8 = 5;
const CONFLICT: u8 = 6;

/// A failure that the command finds by itself, and that a dispatcher would otherwise have found.
#[derive(Debug, thiserror::Error)]
pub enum Lacking {
    #[error(
        "there is no token for that dispatcher: set WEIR_TOKEN, or start `weir up` and give this command the same --data"
    )]
    Token,
    #[error("that process or version is not deployed")]
    Definition,
}

pub fn code(error: &anyhow::Error) -> ExitCode {
    let code = if let Some(Refusal { status, problem }) = error.downcast_ref() {
        match status.as_u16() {
            408 | 429 | 502..=504 => UNAVAILABLE,
            401 | 403 => NOT_ALLOWED,
            // A wrong URL must not pass for a missing instance.
            404 if problem["code"].as_str().is_some_and(|code| code != "no_such_route") => NOT_FOUND,
            409 => CONFLICT,
            _ => FAILED,
        }
    } else {
        match error.downcast_ref() {
            Some(Lacking::Token) => NOT_ALLOWED,
            Some(Lacking::Definition) => NOT_FOUND,
            None if error.is::<NoAnswer>() => UNAVAILABLE,
            None => FAILED,
        }
    };
    code.into()
}
