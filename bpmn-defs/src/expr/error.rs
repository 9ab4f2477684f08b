//! Why an expression can't be read, or gave no value.

use serde::{Deserialize, Serialize};

use super::{NotLoaded, Value};
use crate::Json;
use crate::time::TimeError;

/// Text that is not a valid expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}. {remedy}")]
pub struct ParseError {
    /// In bytes from the start of the text.
    pub offset: usize,
    /// What was expected and what was found.
    pub message: String,
    pub remedy: String,
}

/// Why evaluation stopped without a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// The text of an incident. It is short, however long the values were.
    #[error("{0}")]
    Failed(String),
    /// Run this job and evaluate again: see [`super::Replay`].
    #[error("the expression waits for a job of type `{}`", .0.job_type)]
    NeedsCall(BeanCall),
    /// The environment answered [`NotLoaded`].
    #[error("the expression reads a variable that is not loaded")]
    NotLoaded,
}

/// A call of `bean.method(arguments)`, which runs as a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BeanCall {
    /// `bean.method`.
    pub job_type: String,
    pub arguments: Vec<Json>,
}

impl ParseError {
    pub(super) fn new(offset: usize, message: impl Into<String>, remedy: &str) -> Self {
        Self { offset, message: message.into(), remedy: remedy.into() }
    }
}

pub(super) type Evaluated<T = Value> = Result<T, EvalError>;

pub(super) fn fail<T>(message: impl Into<String>) -> Evaluated<T> {
    Err(EvalError::Failed(message.into()))
}

impl From<TimeError> for EvalError {
    fn from(error: TimeError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<NotLoaded> for EvalError {
    fn from(_: NotLoaded) -> Self {
        Self::NotLoaded
    }
}
