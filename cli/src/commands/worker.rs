use weir_worker::{Config, DEFAULT_SLOTS, Worker, shutdown};

use crate::flags::handlers::HandlerFlags;
use crate::flags::metrics::WorkerMetrics;
use crate::flags::servers::Servers;
use crate::output::terminal;

/// Run one node, which serves jobs until Ctrl-C or SIGTERM
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    /// The node's name, unique in the cluster [default: the host's name]
    #[arg(long)]
    name: Option<String>,
    /// How many jobs run at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SLOTS)]
    slots: u32,
    /// The node's capacity relative to the others
    #[arg(long, value_name = "W", default_value_t = 1.0)]
    weight: f64,
    #[command(flatten)]
    metrics: WorkerMetrics,
    #[command(flatten)]
    handlers: HandlerFlags,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let handlers = self.handlers.handlers()?;
        let metrics = self.metrics.open(&self.servers.amqp_url).await?;
        let name = self.name.or_else(weir_worker::host_name).unwrap_or_default();
        let Servers { database_url, amqp_url } = self.servers;
        let config = Config {
            database_url,
            amqp_url,
            name: name.clone(),
            slots: self.slots,
            weight: self.weight,
            handlers,
        };
        let stop = shutdown::on_signal()?;
        let starting = Worker::start_scraped_at(config, metrics.as_ref().map(|port| port.advertised.clone()));
        let Some(worker) = stop.run_until_cancelled(starting).await.transpose()? else {
            return Ok(());
        };
        metrics.into_iter().for_each(|port| port.serve(worker.readiness()));
        // The node has joined, and must not die of a closed output.
        let _ = terminal::print(format_args!("worker {} is ready", terminal::line(&name)));
        Ok(worker.run(stop).await?)
    }
}
