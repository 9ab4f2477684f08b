//! Runs small inline models through the engine's public interface.

mod calls;
mod checkpoints;
mod compensation;
mod errors;
mod events;
mod exclusive_code;
mod format;
mod forms;
mod gateways;
mod generated;
mod generator;
mod jobs;
mod jump;
mod limits;
mod listeners;
mod loops;
mod model;
mod pending;
mod people;
mod requests;
mod rollback;
mod suspension;
mod tasks;
mod variables;
mod withdraw;
mod world;
