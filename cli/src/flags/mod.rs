//! Groups of flags that several commands take.

pub mod access;
pub mod dispatcher;
pub mod handlers;
pub mod limits;
pub mod metrics;
pub mod node;
pub mod remote;
pub mod request;
pub mod search;
pub mod servers;
pub mod variables;
