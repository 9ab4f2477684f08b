//! The harness of the end-to-end tests in `e2e/`: real `weir` processes on a real Postgres and RabbitMQ.
//!
//! All tests share one pair of servers, and each has a database of its own. Helpers panic on failure.

mod api;
mod cluster;
mod command;
mod handler;
mod producer;
pub mod servers;
mod standby;
mod work;

use std::fmt::Debug;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
pub use weir_bench::models;
pub use weir_devcluster::Process;

pub use api::{Api, Reply, id};
pub use cluster::{Cluster, Dispatcher};
pub use command::{Printed, weir};
pub use handler::Handler;
pub use producer::Producer;
pub use standby::{Standby, alter_system};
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
        tokio::time::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(250)),
        )
        .await;
    }
}

pub fn folder_on_disk(prefix: &str) -> tempfile::TempDir {
    weir_devcluster::folder_on_disk(prefix).expect("a folder is created")
}

/// A dispatcher's answer to Prometheus's service discovery.
pub async fn scrape_targets(url: &str, token: &str) -> Reply {
    Reply::to(reqwest::Client::new().get(format!("{url}/metrics/targets")).bearer_auth(token)).await
}

/// What the process at this URL shows of its metrics to the bearer of a token.
pub async fn scrape(url: &str, token: Option<&str>) -> String {
    let request = token
        .into_iter()
        .fold(reqwest::Client::new().get(format!("{url}/metrics")), |it, token| it.bearer_auth(token));
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    response.expect("metrics are served").text().await.expect("metrics are text")
}

/// The `weir` binary: the one that `WEIR_TEST_BINARY` names, or else this build's.
pub fn program() -> PathBuf {
    std::env::var_os("WEIR_TEST_BINARY").map_or_else(own_program, PathBuf::from)
}

/// Cargo builds it one folder above the test binary.
pub fn own_program() -> PathBuf {
    let test = std::env::current_exe().expect("the test binary has a path");
    test.ancestors().nth(2).expect("the test binary is in target/").join("weir-under-test")
}
