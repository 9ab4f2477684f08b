//! Running a cluster on this machine, as child processes: for `weir up`, the benchmarks and the tests.

mod cluster;
mod data_dir;
mod database;
mod launcher;
mod postgres;
mod process;
pub mod programs;
mod rabbitmq;
mod servers;

pub use cluster::{Cluster, Plan};
pub use data_dir::{DataDir, last_announced, secret};
pub use database::{ScratchDatabase, connect};
pub use launcher::{Dispatcher, Launcher, wait_for_worker};
pub use postgres::Postgres;
pub use process::Process;
pub use rabbitmq::{NameService, RabbitMq};
pub use servers::{GivenServers, PrivateServers, Servers};
