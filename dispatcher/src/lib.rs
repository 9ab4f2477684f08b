//! A dispatcher's background work: job placement, job activation for external workers, rescue and upkeep.
//! It keeps nothing that it could lose, so any number may run on one database.

pub mod activation;
mod feed;
pub mod load_log;
pub mod placement;
pub mod policy;
mod services;
mod upkeep;

pub use services::Dispatcher;
