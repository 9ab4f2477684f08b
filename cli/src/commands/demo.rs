//! `weir demo`.

use std::io::IsTerminal;
use std::path::Path;

use weir_bench::demo::{ORDERS, Report, run_orders, start_stand_in};
use weir_bench::measure::Latency;
use weir_client::Client;
use weir_devcluster::{Cluster, DataDir, GivenServers, Plan, PrivateServers};
use weir_worker::shutdown;

use crate::output::table::Table;
use crate::output::{progress, terminal, views};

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
    let flags = ["weir.openstack.*", "weir.http"].map(|it| format!("--handler={it}=http://{stand_in}/"));
    let plan = Plan {
        listen: "127.0.0.1:0".into(),
        workers: WORKERS,
        worker_flags: flags.into(),
        variables: vec![("WEIR_LOG".into(), "warn".into())],
        ..Plan::default()
    };
    let servers =
        progress::spin(progress::SERVERS, PrivateServers::start(&dir, &GivenServers::default())).await?;
    let mut cluster = Cluster::start(&dir, servers, plan).await?;
    eprintln!(
        "Placing and approving {ORDERS} cloud orders. No cloud is called: stand-ins sleep in its place"
    );
    print_report(run_orders(cluster.client()).await?)?;
    if std::io::stdout().is_terminal() {
        terminal::print(suggestions(cluster.client(), &std::env::current_exe()?, dir.path()))?;
        let console = views::console_link(cluster.client().url(), cluster.admin_token());
        terminal::print(format_args!("\nConsole: {console}"))?;
        cluster.supervise().await?;
    }
    Ok(())
}

fn print_report(Report { seconds, latency, tasks_by_node }: Report) -> anyhow::Result<()> {
    let Latency { p50, p99, .. } = latency;
    terminal::print(format_args!("\n{ORDERS} orders completed in {seconds:.2} s."))?;
    terminal::print(format_args!("Half of them took under {p50:.0} ms, and 99% under {p99:.0} ms.\n"))?;
    let total: usize = tasks_by_node.values().sum();
    let mut table = Table::new(["WORKER", "TASKS", "SHARE"]);
    for (node, count) in tasks_by_node {
        table.row([node, count.to_string(), format!("{:.0}%", 100.0 * count as f64 / total as f64)]);
    }
    Ok(terminal::print(table)?)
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
