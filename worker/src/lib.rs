//! A Weir node: it senses its load, runs jobs in slots and commits their results.
//!
//! `weir worker` is this crate with handlers from the command line. A program that links it can
//! serve job types in Rust; see `examples/greeter.rs`.

mod error;
mod handler_api;
mod handlers;
mod machine;
mod node;
pub mod outbound;
pub mod scheduler;
pub mod shutdown;
mod worker;

pub use weir_engine::{
    Checkpoint, JobInput, JobOutcome, Json, Retry, SCRIPT_JOB_TYPE, TraceContext, Variables,
};

pub use error::{MAX_SLOTS, WorkerError};
pub use handler_api::{Ended, Failure, Handler, Job, Unavailable, Wiring, completed, completed_with};
pub use handlers::{DEFAULT_OUTAGE_LIMIT, HandlerRule, Handlers, RuleError, serve_scripts};
pub use machine::host_name;
pub use node::NodeSettings;
pub use outbound::install_tls;
pub use worker::{Config, DEFAULT_SLOTS, Worker};
