//! Running a cluster on this machine, as child processes: for `weir up`, the benchmarks and the tests.

mod cluster;
mod data_dir;
mod database;
mod launcher;
mod postgres;
mod private;
mod process;
pub mod programs;
mod rabbitmq;

pub use cluster::{Cluster, Plan};
pub use data_dir::{DataDir, DataFlag, secret};
pub use database::{ScratchDatabase, connect};
pub use launcher::{Dispatcher, Launcher, wait_for_worker};
pub use postgres::Postgres;
pub use private::{GivenServers, PrivateServers};
pub use process::Process;
pub use rabbitmq::{NameService, RabbitMq};
