//! Why an expression can't be read, or gave no value.

use serde::{Deserialize, Serialize};

use super::NotLoaded;
use crate::Json;

/// Text that is not a valid expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {remedy}")]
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

impl From<NotLoaded> for EvalError {
    fn from(_: NotLoaded) -> Self {
        Self::NotLoaded
    }
}
