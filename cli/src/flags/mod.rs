//! Groups of flags that several commands take.

pub mod access;
pub mod handlers;
pub mod limits;
pub mod metrics;
pub mod remote;
pub mod request;
pub mod search;
pub mod servers;
pub mod variables;
