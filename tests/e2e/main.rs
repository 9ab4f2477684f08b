//! End-to-end tests. They are one binary, so that they share servers and link once.

mod api;
mod balancing;
mod bench;
mod clients;
mod command_line;
mod compose;
mod crashes;
mod faults;
mod handlers;
mod keeping;
mod monitoring;
mod private_servers;
mod scripts;
mod serve;
mod settings;
mod simulation;
mod up;
mod upkeep;
mod workers;
