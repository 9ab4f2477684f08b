//! Why a worker can't start or go on.

use weir_broker::BrokerError;
use weir_store::StoreError;

pub const MAX_SLOTS: u32 = 10_000;
pub(crate) const MAX_NAME: usize = 255;

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("the variable {0} is not set")]
    Unset(&'static str),
    #[error("a worker's name takes 1 to {MAX_NAME} characters, and no control characters")]
    Name,
    #[error("a worker takes 1 to {MAX_SLOTS} slots, not {0}")]
    Slots(u32),
    #[error("a worker's weight must be from 0.001 to 1000, not {0}")]
    Weight(f64),
    #[error("a worker named {0:?} is already running in this cluster; give this one another --name")]
    NameTaken(String),
    #[error("can't read this machine's load: {0}")]
    Machine(#[from] sysinfo::Error),
    #[error("the worker hit a bug: {0}")]
    Panic(#[from] tokio::task::JoinError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
}
