//! The commands that show and steer a running cluster.

use std::time::Duration;

use weir_client::cluster::{self, BalancingChange, Node};
use weir_client::{Client, Error};

use crate::flags::remote::{DEFAULT_URL, Remote};
use crate::flags::servers::DataFlag;
use crate::output::table::{Columns, Table, cell, columns};
use crate::output::terminal;

const HEALTH_TIMEOUT: Duration = Duration::from_secs(5);
const NODE_COLUMNS: Columns<Node> =
    columns![name, state, load_class = "CLASS", load, slots, running, queued, completed, failed, pushed_back];

/// List the workers with their load
#[derive(clap::Args)]
pub struct Nodes {}

impl Nodes {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        remote.show(cluster::nodes(), |nodes| with_pauses(&nodes.items)).await
    }
}

fn with_pauses(nodes: &[Node]) -> String {
    let mut pauses = Table::new(["NODE", "PAUSED TYPE", "SECONDS", "CAUSE"]);
    for (node, paused) in nodes.iter().flat_map(|node| node.paused.iter().map(move |paused| (node, paused))) {
        pauses.row([&node.name, &paused.r#type, &format!("{:.0}", paused.seconds), &paused.cause]);
    }
    let table = Table::of(nodes, NODE_COLUMNS);
    if nodes.iter().all(|node| node.paused.is_empty()) {
        table.to_string()
    } else {
        format!("{table}\n\n{pauses}")
    }
}

/// Give a worker no more jobs, and move those that it has not started
#[derive(clap::Args)]
pub struct Drain {
    /// The worker's name
    node: String,
    /// Give it jobs again
    #[arg(long)]
    undo: bool,
}

impl Drain {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = cluster::set_draining(&self.node, !self.undo);
        remote.show(call, |node| Table::of([node], NODE_COLUMNS)).await
    }
}

/// Show or change how jobs are placed
#[derive(clap::Args)]
pub struct Balancing {
    /// adaptive, round-robin, weighted-round-robin, random, least-connections, fastest-response, hash or shared-queue
    strategy: Option<String>,
    /// A node is light at or below this load
    #[arg(long, value_name = "LOAD", requires = "strategy")]
    low_load: Option<serde_json::Number>,
    /// A node is heavy at or above this load
    #[arg(long, value_name = "LOAD", requires = "strategy")]
    heavy_load: Option<serde_json::Number>,
    /// How much the dynamic load counts
    #[arg(long, value_name = "K", requires = "strategy")]
    coefficient: Option<serde_json::Number>,
    /// Whether the oldest instance is served first [default: only under adaptive]
    #[arg(long, value_name = "BOOL", requires = "strategy")]
    oldest_first: Option<bool>,
    /// Whether a node may keep its instance's next job, under adaptive
    #[arg(long, value_name = "BOOL", requires = "strategy")]
    keep_jobs: Option<bool>,
    /// Whether heavy nodes give back their waiting jobs, under adaptive
    #[arg(long, value_name = "BOOL", requires = "strategy")]
    push_back: Option<bool>,
}

impl Balancing {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let Self { strategy, low_load, heavy_load, coefficient, oldest_first, keep_jobs, push_back } = self;
        let change = |strategy| BalancingChange {
            strategy,
            low_load,
            heavy_load,
            coefficient,
            oldest_first,
            keep_jobs,
            push_back,
        };
        let call = strategy.map_or_else(cluster::balancing, |name| cluster::set_balancing(&change(name)));
        let view = |settings: &cluster::Balancing| {
            let mut table = Table::new(["Strategy", &settings.strategy]);
            table.row(["Low load", &cell(&settings.low_load)]);
            table.row(["Heavy load", &cell(&settings.heavy_load)]);
            table.row(["Coefficient", &cell(&settings.coefficient)]);
            table.row(["Oldest first", &cell(&settings.oldest_first)]);
            table.row(["Keep jobs", &cell(&settings.keep_jobs)]);
            table.row(["Push back", &cell(&settings.push_back)]);
            table
        };
        remote.show(call, view).await
    }
}

/// Show or set whether instance and task events are published to RabbitMQ
#[derive(clap::Args)]
pub struct Events {
    #[arg(value_parser = ["on", "off"])]
    switch: Option<String>,
}

impl Events {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = self.switch.map_or_else(cluster::events, |switch| cluster::set_events(switch == "on"));
        let columns: Columns<cluster::Events> = columns![enabled, exchange];
        remote.show(call, |events| Table::of([events], columns)).await
    }
}

/// Exit with 0 if a dispatcher or a worker is ready, and with 3 if not. It needs no token
#[derive(clap::Args)]
pub struct Health {
    /// A dispatcher, or a worker's metrics port [default: that of `weir up`, or else http://127.0.0.1:8080]
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    data: DataFlag,
}

impl Health {
    pub async fn run(self) -> anyhow::Result<()> {
        let url = self.url.or_else(|| Some(self.data.credentials()?.0));
        let client = Client::new(url.as_deref().unwrap_or(DEFAULT_URL), "")?;
        let silent = |_| Error::NoAnswer {
            url: client.url().into(),
            cause: format!("nothing came within {HEALTH_TIMEOUT:?}"),
        };
        tokio::time::timeout(HEALTH_TIMEOUT, client.check_ready()).await.map_err(silent)??;
        Ok(terminal::print("ready")?)
    }
}
