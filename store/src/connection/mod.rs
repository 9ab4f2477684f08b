//! The pools of connections to one database, and its schema.

mod dedicated;
mod migrate;
mod pools;
mod renewal;
mod replica;

pub(crate) use dedicated::DedicatedConnection;
pub use pools::{PooledConnection, Store};
