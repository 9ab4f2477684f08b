//! Weir's data in Postgres: the migrations and all SQL, in a folder for each subject.
//!
//! It stores what the engine returns, and never runs the engine. A function that takes a [`Connection`] can be
//! part of its caller's transaction. A method of [`Store`] takes a connection from a pool.

pub mod commit;
mod connection;
pub mod definitions;
mod error;
pub mod events;
pub mod idempotency;
pub mod instances;
pub mod jobs;
pub mod messages;
pub mod nodes;
pub mod paging;
pub mod parked;
pub mod relay;
mod schema;
pub mod search;
mod server;
mod sql;
pub mod tokens;
pub mod upkeep;
pub mod watermark;

pub use connection::{PooledConnection, Store};
pub use error::{Result, StoreError};
pub use server::connect_client;
pub use sql::Connection;
