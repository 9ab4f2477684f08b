//! Why a local cluster can't start or go on.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{program} is not installed; install it with `{command}`")]
    NotInstalled { program: String, command: String },
    #[error("the cluster in {0} belongs to another user; run it as that user")]
    OtherOwner(PathBuf),
    #[error("another `weir up` or `weir serve` is using {0}; stop it, or give this one its own --data")]
    InUse(PathBuf),
    #[error("a server from an earlier run still has {0} open; stop it first")]
    StillRunning(PathBuf),
    #[error("found no free port on 127.0.0.1")]
    NoFreePort,
    #[error("Postgres can't run as root, and there is no account `postgres` or `nobody`")]
    NoAccount,
    #[error("can't give {0} to Postgres's account")]
    Chown(PathBuf),
    #[error("{name} ended ({status}){log_tail}")]
    Ended { name: String, status: ExitStatus, log_tail: String },
    #[error("{name} is not ready after {waited:?}")]
    NotReady { name: String, waited: Duration, source: Box<dyn std::error::Error + Send + Sync> },
    #[error("can't {action}")]
    Failed { action: String, source: io::Error },
    #[error("the database URL is not a URL")]
    DatabaseUrl(#[from] url::ParseError),
    #[error("can't create or drop a database")]
    Database(#[from] tokio_postgres::Error),
    #[error(transparent)]
    Store(#[from] weir_store::StoreError),
    #[error(transparent)]
    Client(#[from] weir_client::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// For `map_err`: says what could not be done to which file or program.
pub(crate) fn cannot(verb: &str, object: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Failed { action: format!("{verb} {}", object.as_ref().display()), source }
}
