use std::num::NonZero;
use std::time::Duration;

use weir_worker::{Config, Handler, Handlers, SCRIPT_JOB_TYPE, Worker};

use crate::metrics::{MetricsPort, WorkerMetrics};
use crate::servers::Servers;
use crate::{shutdown, terminal};

/// Run one node, which serves jobs until Ctrl-C or SIGTERM
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    /// The node's name, unique in the cluster [default: the host's name]
    #[arg(long)]
    name: Option<String>,
    /// How many jobs run at once
    #[arg(long, value_name = "N", default_value_t = 32)]
    slots: u32,
    /// The node's capacity relative to the others
    #[arg(long, value_name = "W", default_value_t = 1.0)]
    weight: f64,
    /// Serve a job type with a built-in, a URL or exec:PROGRAM. TYPE may hold `*`
    #[arg(long, value_name = "TYPE=HANDLER")]
    handler: Vec<String>,
    /// How long a URL or a program may take over one attempt
    #[arg(long, value_name = "SECONDS", default_value = "3600")]
    handler_timeout: NonZero<u32>,
    #[command(flatten)]
    metrics: WorkerMetrics,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let timeout = Duration::from_secs(self.handler_timeout.get().into());
        let scripts = Handler::isolated_scripts(std::env::current_exe()?, "script-runner");
        let built_in = Handlers::default().serve(SCRIPT_JOB_TYPE, scripts);
        // Not parsed by clap, whose messages would repeat a URL's secrets.
        let handlers = (self.handler.iter())
            .try_fold(built_in, |handlers, rule| handlers.with_rule(rule.parse()?, timeout))
            .map_err(|error| anyhow::anyhow!("--handler: {error}"))?;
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
        metrics.into_iter().for_each(MetricsPort::serve);
        // The node has joined, and must not die of a closed output.
        let _ = terminal::print(format_args!("worker {} is ready", terminal::line(&name)));
        Ok(worker.run(stop).await?)
    }
}
