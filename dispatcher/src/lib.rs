//! The dispatcher: Weir's REST API, job placement, timers and upkeep. It keeps nothing that it
//! could lose, so any number may run on one database.

mod admission;
mod api;
mod commits;
mod connections;
mod console;
mod external;
mod feed;
mod hub;
mod load_log;
mod monitoring;
mod placement;
mod relay;
mod retention;
mod served;
mod server;
mod upkeep;

pub use admission::Limits;
pub use api::access::{AccessConfig, ClaimRules, OidcConfig, Role, RoleRule, TenantName};
pub use console::CONSOLE_LEFT_OUT;
pub use monitoring::{Exporter, ExporterError};
pub use placement::policy;
pub use server::{Config, Dispatcher, StartError};
pub use weir_store::Retention;
