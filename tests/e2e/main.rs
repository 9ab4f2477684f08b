//! End-to-end tests. They are one binary, so that they share servers and link once.

mod api;
mod bench;
mod clients;
mod private_servers;
mod scripts;
mod settings;
mod up;
