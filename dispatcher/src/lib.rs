//! The dispatcher's background work: job placement, job activation for external workers, rescue and
//! upkeep. It keeps nothing that it could lose, so any number may run on one database.

pub mod external;
pub mod feed;
pub mod load_log;
pub mod placement;
pub mod relay;
pub mod retention;
pub mod served;
pub mod upkeep;

pub use placement::policy;
