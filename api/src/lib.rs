//! Everything that clients talk to: Weir's own REST API, Camunda's, the web console, metrics and the
//! start queue. Both APIs are thin translations onto the use cases of `weir-runtime`.
//!
//! A new route goes into its subject's file in `v1/` or `camunda/`. That file's `register` says who may
//! call the route and what it costs.

mod app;
mod camunda;
mod console;
mod http;
mod metrics;
mod probes;
mod prometheus;
mod router;
mod server;
mod start_queue;
mod v1;

pub use console::CONSOLE_LEFT_OUT;
pub use http::admission::Limits;
pub use http::auth::{AccessConfig, AccessError, ClaimRules, OidcConfig, RoleRule, TenantName};
pub use server::{Config, Messaging, Server, StartError};
pub use weir_runtime::use_cases::Role;
pub use weir_store::upkeep::Retention;

pub use self::metrics::{Exporter, ExporterError};
