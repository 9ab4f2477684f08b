//! What can go wrong below the store's API.

use diesel::result::{DatabaseErrorKind, Error as DieselError};
use weir_engine::InstanceId;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Nothing is wrong with the request, and it may succeed later.
    #[error("Postgres is unavailable: {0}")]
    Unavailable(String),
    #[error("the database URL is not valid: {0}")]
    Url(String),
    #[error("the database has no up-to-date Weir schema: start a dispatcher first, which creates it")]
    NotMigrated,
    #[error("the database can't be used: {0}")]
    Unsuitable(String),
    #[error("Postgres refused a statement: {0}")]
    Sql(String),
    #[error("instance {instance} can't be run: {reason}")]
    Instance { instance: InstanceId, reason: String },
    #[error("stored data can't be read: {0}")]
    Corrupt(String),
}

impl StoreError {
    pub fn is_unavailable(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }
}

/// SQLSTATE prefixes that blame the server or the moment: connection, transaction state (read-only,
/// idle too long), deadlock, resources, lock timeout, shutdown and I/O.
const TRANSIENT: [&str; 8] = ["08", "25006", "25P03", "40", "53", "55P03", "57", "58"];

impl From<DieselError> for StoreError {
    fn from(error: DieselError) -> Self {
        let transient = match &error {
            DieselError::DatabaseError(DatabaseErrorKind::UnableToSendCommand, _) => true,
            DieselError::DatabaseError(_, details) => details
                .sqlstate()
                .is_some_and(|state| TRANSIENT.iter().any(|prefix| state.as_str().starts_with(prefix))),
            DieselError::RollbackErrorOnCommit { .. } | DieselError::BrokenTransactionManager => true,
            _ => false,
        };
        if transient { Self::Unavailable(error.to_string()) } else { Self::Sql(error.to_string()) }
    }
}

impl From<rmp_serde::decode::Error> for StoreError {
    fn from(error: rmp_serde::decode::Error) -> Self {
        Self::Corrupt(error.to_string())
    }
}

impl From<rmp_serde::encode::Error> for StoreError {
    fn from(error: rmp_serde::encode::Error) -> Self {
        Self::Corrupt(error.to_string())
    }
}

/// The deepest source of an error: the Postgres driver keeps the real cause there.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
