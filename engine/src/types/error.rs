//! Why a command or a query failed.

use super::{Choice, PartId};

/// Whether a command was accepted.
pub type Verdict = Result<(), Rejection>;

/// Why a command changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the instance has already ended")]
    Ended,
    /// The job, timer, task, incident, subscription or call is not open.
    #[error("{0}")]
    NotOpen(String),
    /// The command's content can't be used: a limit, or no start event to begin at.
    #[error("{0}")]
    Invalid(String),
    #[error("the instance is suspended; resume it first")]
    Suspended,
    #[error("the instance is at several places; name one of the choices")]
    Ambiguous(Vec<Choice>),
    /// The move has nowhere to go, or the instance could not reach its end from there.
    #[error("{0}")]
    Illegal(String),
    #[error("a task user can act only on their own tasks")]
    NotYours,
    /// A task user sent a variable that their task doesn't let them set.
    #[error("{0}")]
    NotWritable(String),
    #[error("the task is assigned to `{0}`")]
    Claimed(String),
    #[error("{0}")]
    Delegation(&'static str),
}

/// Why saved state could not be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// Load these parts and call again.
    #[error("parts {0:?} of the instance's state are not loaded")]
    Missing(Vec<PartId>),
    #[error("the instance's state can't be read: {0}")]
    Corrupt(String),
}

/// Why a command was not applied.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) enum CommandError {
    Load(#[from] LoadError),
    Rejected(#[from] Rejection),
}
