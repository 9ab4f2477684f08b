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
mod tls;
mod upgrade;
mod waiting_jobs;

use reqwest::Method;
use serde_json::json;
use weir_devcluster::{ScratchDatabase, connect};
use weir_tests::{Api, Cluster, Reply, id, models, servers, until};

use crate::api::{assert_problem, post_once};

const APPROVE: &str = r#"<userTask id="approve"/>"#;
const WAIT_A_DAY: &str = r#"<intermediateCatchEvent id="wait">
    <timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition></intermediateCatchEvent>"#;

async fn owner_of(cluster: &Cluster, tenant: &str) -> Api {
    let issued = cluster.post("/tokens", json!({ "tenant": tenant, "user": "owner", "role": "admin" })).await;
    Api::new(&cluster.url, issued["token"].as_str().unwrap())
}

async fn empty_database() -> ScratchDatabase {
    servers::empty_database(servers::shared()).await
}

async fn execute(database_url: &str, statements: &str) {
    connect(database_url).await.unwrap().batch_execute(statements).await.unwrap();
}

/// The first column of a query, which must be text.
async fn select(database_url: &str, query: &str) -> Vec<String> {
    let rows = connect(database_url).await.unwrap().query(query, &[]).await.unwrap();
    rows.iter().map(|row| row.get(0)).collect()
}

/// A `weir dispatcher` or `weir worker` on the cluster's servers, to be run to its failure.
fn server(cluster: &Cluster, role: &str) -> std::process::Command {
    let (mut command, servers) = (weir_tests::weir(&[role]), &cluster.launcher.servers);
    command.env("WEIR_DATABASE_URL", &servers.database_url).env("WEIR_AMQP_URL", &servers.amqp_url);
    command
        .env("WEIR_ADMIN_TOKEN", &cluster.token)
        .env("WEIR_LISTEN", "127.0.0.1:0")
        .env("WEIR_NAME", "doomed");
    command
}

/// What a command that can't start says.
fn complaint(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}
