//! A typed client of Weir's REST API under `/v1`. It depends on none of the server's crates.
//!
//! A function for each route builds a [`Call`], which knows the type of its answer, and a [`Client`] sends it:
//!
//! ```ignore
//! let client = Client::new("http://127.0.0.1:8080", token)?;
//! let call = instances::start(&Start::new("order", json!({ "amount": 120 })));
//! let instance = client.send(call.wait("10s")).await?;
//! ```
//!
//! Answer types ignore fields that they don't know. [`Call::answered_as`] reads the whole JSON instead.

mod call;
mod client;
pub mod cluster;
pub mod definitions;
mod error;
pub mod instances;
pub mod jobs;
pub mod messages;
pub mod moves;
pub mod tasks;
pub mod tokens;
mod types;

pub use call::Call;
pub use client::Client;
pub use error::{Choice, Error, Problem};
pub use types::{
    DefinitionId, IncidentId, InstanceId, JobId, Page, Search, TaskId, Time, TokenId, Variables,
};
