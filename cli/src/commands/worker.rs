use weir_worker::{Worker, shutdown};

use crate::flags::metrics::{MetricsPortFlags, MetricsToken};
use crate::flags::node::NodeFlags;
use crate::flags::servers::Servers;
use crate::output::terminal;

/// Run one node, which serves jobs until Ctrl-C or SIGTERM
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    #[command(flatten)]
    node: NodeFlags,
    #[command(flatten)]
    metrics: MetricsPortFlags,
    #[command(flatten)]
    metrics_token: MetricsToken,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let (mut settings, Servers { database_url, amqp_url }) = (self.node.settings()?, self.servers);
        let (name, mut metrics) = (settings.name.clone(), None);
        if let Some(port) = self.metrics.open().await? {
            settings.metrics_address = Some(port.address_for_prometheus(&amqp_url).await?);
            metrics = Some((port, self.metrics_token.install()?));
        }
        let stop = shutdown::on_signal()?;
        let starting = Worker::connect(settings, &database_url, &amqp_url);
        let Some(worker) = stop.run_until_cancelled(starting).await.transpose()? else {
            return Ok(());
        };
        metrics.into_iter().for_each(|(port, exporter)| port.serve(exporter, worker.readiness()));
        // The node has joined, and must not die of a closed output.
        let _ = terminal::print(format_args!("worker {} is ready", terminal::line(&name)));
        Ok(worker.run(stop).await?)
    }
}
