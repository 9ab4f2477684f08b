//! The harness of the end-to-end tests in `e2e/`: real `weir` processes on a real Postgres and RabbitMQ.
//!
//! All tests share one pair of servers, and each has a database of its own. Helpers panic on failure.

mod api;
mod cluster;
mod command;
mod handler;
pub mod models;
mod producer;
pub mod servers;
mod sql;
mod standby;
mod work;

use std::fmt::Debug;
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
pub use weir_devcluster::Process;

pub use api::{Api, Reply, assert_fields, id, scrape, scrape_targets};
pub use cluster::{Cluster, Dispatcher};
pub use command::{Printed, own_program, program, weir};
pub use handler::Handler;
pub use producer::{Producer, amqp_channel};
pub use sql::{alter_system, execute, select, session};
pub use standby::Standby;
pub use work::{Gate, assert_each_ran_once};

/// The argument that makes [`own_program`] the example of a worker in Rust.
pub const GREETER: &str = "example-greeter";

/// Only a failing test waits this long, so it can be generous towards a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Repeats `look` until what it sees `holds`, and returns that.
pub async fn until<T: Debug>(mut look: impl AsyncFnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = look().await;
        if holds(&seen) {
            return seen;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting; last saw {seen:#?}");
        let pause = (started.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(250));
        tokio::time::sleep(pause).await;
    }
}

pub fn folder_on_disk(prefix: &str) -> tempfile::TempDir {
    weir_devcluster::folder_on_disk(prefix).expect("a folder is created")
}
