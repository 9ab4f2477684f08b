//! `weir demo`.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Context;
use axum::routing::post;
use axum::{Json, Router};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use weir_bench::measure::{Latency, lifetime};
use weir_client::Client;
use weir_devcluster::{Cluster, DataDir, GivenServers, Plan, PrivateServers};
use weir_worker::shutdown;

use crate::output::table::Table;
use crate::output::{progress, terminal, views};

const MODEL: &str = include_str!("../../../examples/cloud-order/cloud-order.bpmn");
const ORDERS: usize = 300;
const AT_ONCE: usize = 60;
const WORKERS: u8 = 3;

/// Run 300 cloud orders on a temporary cluster
///
/// Stand-ins that only sleep take the place of the cloud. On a terminal the cluster then stays up until Ctrl-C.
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
    let stand_in = start_stand_in().await?;
    let plan = Plan {
        listen: "127.0.0.1:0".into(),
        workers: WORKERS,
        worker_flags: ["weir.openstack.*", "weir.http"]
            .map(|it| format!("--handler={it}=http://{stand_in}/"))
            .into(),
        variables: vec![("WEIR_LOG".into(), "warn".into())],
        ..Plan::default()
    };
    let servers =
        progress::spin(progress::SERVERS, PrivateServers::start(&dir, &GivenServers::default())).await?;
    let mut cluster = Cluster::start(&dir, servers, plan).await?;
    eprintln!(
        "Placing and approving {ORDERS} cloud orders. No cloud is called: stand-ins sleep in its place"
    );
    run_orders(cluster.client()).await?;
    if std::io::stdout().is_terminal() {
        terminal::print(suggestions(cluster.client(), &std::env::current_exe()?, dir.path()))?;
        terminal::print(format_args!(
            "\nConsole: {}",
            views::console_link(cluster.client().url(), cluster.admin_token())
        ))?;
        cluster.supervise().await?;
    }
    Ok(())
}

/// A handler for every task of the order. It sleeps, and makes up the ids that a cloud would give.
async fn start_stand_in() -> anyhow::Result<SocketAddr> {
    let answer = async |Json(job): Json<Value>| {
        tokio::time::sleep(Duration::from_millis(rand::random_range(20..100))).await;
        let id = format!("stand-in-{}", job["id"].as_str().unwrap_or_default());
        Json(match job["type"].as_str() {
            Some("weir.openstack.createServer") => json!({ "variables": { "serverId": id } }),
            Some("weir.openstack.createVolume") => json!({ "variables": { "volumeId": id } }),
            _ => json!({}),
        })
    };
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, Router::new().route("/", post(answer))).into_future());
    Ok(address)
}

/// Plays the tenant and whoever must approve, and returns the order once it has ended.
async fn run_order(client: &Client, number: usize) -> anyhow::Result<Value> {
    let start = json!({ "key": "cloud-order", "businessKey": format!("order-{number}"), "user": "tenant" });
    let mut order = client.post("/instances", &start).await?;
    let next = format!("{}/next?wait=2m", path_of(&order)?);
    let size = rand::random_range(1..50) * 10;
    let wanted = json!({ "serverName": format!("shop-{number}"), "flavor": "m1.small", "image": "debian",
                         "network": "private", "volumeSize": size, "price": 100 + size });
    loop {
        let (user, variables) = match order["active"][0].as_str() {
            Some("order") => ("tenant", wanted.clone()),
            Some("managerApproval") => ("manager", json!({ "approved": true })),
            Some("financeApproval") => ("finance", json!({ "approved": true })),
            _ => return Ok(order),
        };
        order = client.post(&next, &json!({ "user": user, "variables": variables })).await?;
    }
}

fn path_of(instance: &Value) -> anyhow::Result<String> {
    Ok(format!("/instances/{}", instance["id"].as_str().context("an instance has no id")?))
}

async fn run_orders(client: &Client) -> anyhow::Result<()> {
    client.deploy(MODEL).await?;
    let progress =
        ProgressBar::new(ORDERS as u64).with_style(ProgressStyle::with_template("{bar:50} {pos}/{len}")?);
    let began = Instant::now();
    let mut orders =
        stream::iter(1..=ORDERS).map(|number| run_order(client, number)).buffer_unordered(AT_ONCE);
    let (mut paths, mut lifetimes) = (Vec::new(), Vec::new());
    while let Some(order) = orders.try_next().await? {
        lifetimes.push(lifetime(&order)?);
        paths.push(path_of(&order)?);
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
  weir start cloud-order                        # instance {id}
  weir next {id} serverName=shop flavor=m1.small image=debian network=private volumeSize=20 price=900
  weir rollback {id} --comment 'Too expensive'   # the manager asks for rework
  weir next {id} price=400
  weir next {id} approved=true --wait 10s
  weir show {id}
  weir nodes

Ctrl-C stops the cluster and removes its data. `weir up` runs one that keeps it.",
        client.url(),
        quoted(program.parent().unwrap_or(program)),
        quoted(data),
        id = ORDERS + 1,
    )
}
