//! Why a request to change an instance has changed nothing.

use weir_engine::{InstanceId, Rejection};
use weir_store::StoreError;
use weir_store::definitions::DefinitionRef;
use weir_store::idempotency::KeyReused;

use crate::Overloaded;

#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Overloaded(#[from] Overloaded),
    #[error("the database did not answer in time and may still commit")]
    Unanswered,
}

/// Why a request changed nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("there is no instance {0}")]
    UnknownInstance(InstanceId),
    /// `item` counts the request's starts from 0.
    #[error("{wanted} is not deployed")]
    UnknownDefinition { item: usize, wanted: DefinitionRef },
    #[error("{rejection}")]
    NotStarted { item: usize, rejection: Rejection },
    #[error(transparent)]
    Rejected(Rejection),
    /// The job moved or was cancelled, or somebody else has done this already.
    #[error("the request is out of date")]
    Stale,
    #[error("{KeyReused}")]
    KeyReused,
}

impl Refusal {
    /// Whether the request was done already, or its receiver has stopped waiting for it.
    pub(crate) fn is_harmless(&self) -> bool {
        matches!(self, Self::Stale | Self::Rejected(Rejection::Ended | Rejection::NotOpen(_)))
    }
}
