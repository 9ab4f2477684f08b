//! Runs small inline models through the engine's public interface.

mod calls;
mod compensation;
mod errors;
mod events;
mod format;
mod gateways;
mod generated;
mod jobs;
mod limits;
mod listeners;
mod loops;
mod model;
mod tasks;
mod variables;
mod world;
