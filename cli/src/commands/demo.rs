//! `weir demo`.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::Path;
use std::time::Instant;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::bench::{Latency, lifetime};
use crate::client::Client;
use crate::local::{Cluster, DataDir, Plan};
use crate::table::Table;
use crate::{shutdown, terminal};

const MODEL: &str = include_str!("../../../examples/order.bpmn");
const ORDERS: usize = 300;
const WORKERS: u8 = 3;

/// Run 300 example orders on a temporary cluster
///
/// On a terminal the cluster then stays up until Ctrl-C.
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        shutdown::on_signal()?.run_until_cancelled(demonstrate()).await.unwrap_or(Ok(()))
    }
}

async fn demonstrate() -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("weir-demo-").tempdir()?;
    let dir = DataDir::open(folder.path())?;
    eprintln!("Starting Postgres, RabbitMQ, a dispatcher and {WORKERS} workers");
    let plan = Plan {
        listen: "127.0.0.1:0".into(),
        workers: WORKERS,
        variables: vec![("WEIR_LOG".into(), "warn".into())],
        ..Plan::default()
    };
    let mut cluster = Cluster::start(&dir, plan).await?;
    eprintln!("Running {ORDERS} orders of examples/order.bpmn, whose tasks only sleep");
    run_orders(cluster.client()).await?;
    if std::io::stdout().is_terminal() {
        terminal::print(suggestions(cluster.client(), &std::env::current_exe()?, dir.path()))?;
        cluster.supervise().await?;
    }
    Ok(())
}

async fn run_orders(client: &Client) -> anyhow::Result<()> {
    client.deploy(MODEL).await?;
    let order = |number| {
        // These stay under the amount that needs a person's approval.
        let variables = json!({ "amount": rand::random_range(10..1_000) });
        json!({ "key": "order", "businessKey": format!("order-{number}"), "variables": variables })
    };
    let progress =
        ProgressBar::new(ORDERS as u64).with_style(ProgressStyle::with_template("{bar:50} {pos}/{len}")?);
    let began = Instant::now();
    let started =
        client.post("/instances/batch", &json!({ "items": Vec::from_iter((1..=ORDERS).map(order)) })).await?;
    let (mut paths, mut lifetimes) = (Vec::new(), Vec::new());
    for instance in started["items"].as_array().into_iter().flatten() {
        let path = format!("/instances/{}", instance["id"].as_str().context("an instance has no id")?);
        lifetimes.push(lifetime(&client.get(&format!("{path}?wait=2m")).await?)?);
        paths.push(path);
        progress.inc(1);
    }
    let seconds = began.elapsed().as_secs_f64();
    progress.finish();

    let Latency { p50, p99, .. } = Latency::of(lifetimes)?;
    terminal::print(format_args!("\n{} orders completed in {seconds:.2} s.", paths.len()))?;
    terminal::print(format_args!("Half of them took under {p50:.0} ms, and 99% under {p99:.0} ms.\n"))?;
    Ok(terminal::print(shares(client, &paths).await?)?)
}

/// How many tasks each worker ran, by the instances' histories.
async fn shares(client: &Client, instances: &[String]) -> anyhow::Result<Table> {
    let mut tasks = BTreeMap::<String, usize>::new();
    for path in instances {
        let history = client.list(&format!("{path}/history"), &[], usize::MAX).await?.items;
        for node in history.iter().filter_map(|visit| visit["node"].as_str()) {
            *tasks.entry(node.into()).or_default() += 1;
        }
    }
    let total: usize = tasks.values().sum();
    let mut table = Table::new(["WORKER", "TASKS", "SHARE"]);
    for (node, count) in tasks {
        table.row([node, count.to_string(), format!("{:.0}%", 100.0 * count as f64 / total as f64)]);
    }
    Ok(table)
}

fn suggestions(client: &Client, program: &Path, data: &Path) -> String {
    let quoted = |path: &Path| format!("'{}'", path.display().to_string().replace('\'', r"'\''"));
    format!(
        "
The cluster is still up at {}. In another terminal, try:

  export PATH={}:\"$PATH\" WEIR_DATA={}
  weir start order amount=5000 --wait 10s       # an order this large waits for a manager
  weir tasks
  weir complete TASK_ID approved=true --wait 10s
  weir history INSTANCE_ID
  weir nodes

Ctrl-C stops the cluster and removes its data. `weir up` runs one that keeps it.",
        client.url(),
        quoted(program.parent().unwrap_or(program)),
        quoted(data),
    )
}
