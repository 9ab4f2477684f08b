//! A Weir node: it senses its load, runs jobs in slots and commits their results.
//!
//! `weir worker` is this crate with handlers from the command line. A program that links it can
//! serve job types in Rust; see `examples/greeter.rs`.

mod handlers;
mod machine;
mod net;
mod node;
mod secrets;
mod services;
pub mod shutdown;
pub mod table;
mod worker;

pub use handlers::{Failure, Handler, HandlerRule, Handlers, Job, RuleError, serve_scripts};
pub use machine::host_name;
pub use net::install_tls;
pub use services::{Services, ServicesError};
pub use weir_engine::{Checkpoint, JobInput, JobOutcome, Json, Retry, SCRIPT_JOB_TYPE, Variables};
pub use worker::{Config, DEFAULT_SLOTS, MAX_SLOTS, Worker, WorkerError};
