//! Limits, overload, and running for months.

mod backup;
mod fairness;
#[cfg(target_os = "linux")]
mod limits;
mod overload;
mod pooler;
mod retention;
mod secrets;
mod ssl_modes;
pub mod tls;
mod upgrade;
mod waiting_jobs;

use reqwest::Method;
use serde_json::json;
use weir_devcluster::ScratchDatabase;
use weir_tests::{Api, Cluster, Dispatcher, Printed, Reply, execute, id, models, select, servers, until};

use crate::api::{APPROVE, WAIT_A_DAY, assert_problem, post_once};

async fn empty_database() -> ScratchDatabase {
    servers::empty_database(servers::shared()).await
}

/// What a command that can't start says.
fn complaint(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}
