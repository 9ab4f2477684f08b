//! What handlers that call other systems share: HTTP clients, and messages without secrets.

mod http;
mod secrets;

pub use http::{Answer, Clients, MAX_ANSWER, Trust, exchange, install_tls, with_segments};
pub(crate) use http::{NoAnswer, try_exchange};
pub use secrets::{Secrets, excerpt};
