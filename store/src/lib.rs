//! Weir's state in Postgres: migrations, the commit path and the read models. All SQL is here.

pub mod cluster;
mod commit;
mod connect;
mod definitions;
mod deploy;
mod error;
mod feed;
mod ids;
mod job_inputs;
mod keywords;
mod messages;
pub mod meters;
mod migrate;
pub mod query;
mod relay;
mod replica;
mod schema;
mod sql;
mod states;
mod tokens;
mod upkeep;

pub use commit::*;
pub use connect::Store;
pub use definitions::{Definition, DefinitionRef, Version};
pub use deploy::{DeployError, Deployment, Resource};
pub use error::StoreError;
pub use feed::FeedEvent;
pub use ids::{DefinitionId, DeploymentId, NodeId, Tenant};
pub use job_inputs::LeasedJob;
pub use messages::{Address, Receiver};
pub use relay::Relay;
pub use tokens::{Grant, Issued, TokenRow};
pub use upkeep::Expired;
