//! A Weir node: it senses its load, runs jobs in slots and commits their results.
//!
//! `weir worker` is this crate with handlers from the command line. A program that links it can
//! serve job types in Rust; see `examples/greeter.rs`.

mod handlers;
mod machine;
mod node;
pub mod table;
mod worker;

pub use handlers::{Handler, HandlerRule, Handlers, Job, RuleError, install_tls, serve_scripts};
pub use machine::host_name;
pub use weir_engine::{JobInput, JobOutcome, Json, SCRIPT_JOB_TYPE, Variables};
pub use worker::{Config, MAX_SLOTS, Worker, WorkerError};
