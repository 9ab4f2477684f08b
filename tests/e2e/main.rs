//! End-to-end tests. They are one binary, so that they share servers and link once.

mod api;
mod private_servers;
