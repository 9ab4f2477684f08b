//! What handlers that call other systems share: HTTP clients, and messages without secrets.

mod http;
mod secrets;

pub use http::{Answer, Clients, MAX_ANSWER, Trust, below, exchange, install_tls};
pub use secrets::{Secrets, excerpt};
