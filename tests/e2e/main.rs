//! End-to-end tests. They are one binary, so that they share servers and link once.

mod private_servers;
