//! Runs a cluster as child processes, for `weir up`, `weir serve`, the benchmarks and the tests.
//!
//! A [`DataDir`] holds the data and secrets of a private [`Postgres`] and [`RabbitMq`]. A [`Launcher`] starts
//! dispatchers and workers on them, and a [`Cluster`] supervises it all. No [`Process`] outlives its owner.

mod cluster;
mod data_dir;
mod database;
mod error;
mod launcher;
mod postgres;
mod process;
pub mod programs;
mod rabbitmq;
mod servers;

pub use cluster::{Cluster, Plan};
pub use data_dir::{DataDir, folder_on_disk, last_announced, secret};
pub use database::{ScratchDatabase, connect};
pub use error::Error;
pub use launcher::{Dispatcher, Launcher, reachable, wait_for_worker};
pub use postgres::Postgres;
pub use process::Process;
pub use rabbitmq::{NameService, RabbitMq};
pub use servers::{GivenServers, PrivateServers, Servers};
