//! `weir up`.

use std::path::PathBuf;

use anyhow::Context;
use tracing_subscriber::filter::Targets;
use weir_devcluster::{Cluster, DataDir, Plan, PrivateServers};
use weir_worker::shutdown;

use crate::flags::handlers::HandlerFlags;
use crate::flags::servers::{DataFlag, OptionalServers};
use crate::output::logging::LogFormat;
use crate::output::{progress, terminal, views};

/// Run Postgres, RabbitMQ, a dispatcher and workers on this machine until Ctrl-C
#[derive(clap::Args)]
pub struct Args {
    /// How many workers to run
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(..=32))]
    workers: u8,
    #[command(flatten)]
    data: DataFlag,
    /// Where the API listens
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// How many jobs each worker runs at once
    #[arg(long, value_name = "N")]
    slots: Option<std::num::NonZeroU32>,
    /// The admin token [default: one that is generated and kept in the data directory]
    #[arg(long, value_name = "TOKEN")]
    admin_token: Option<String>,
    /// The token for Prometheus [default: one that is generated and kept in the data directory]
    #[arg(long, value_name = "TOKEN")]
    metrics_token: Option<String>,
    /// Where each worker serves its metrics. Port 0 gives each its own
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    metrics_listen: String,
    #[command(flatten)]
    servers: OptionalServers,
    #[command(flatten)]
    handlers: HandlerFlags,
    #[arg(from_global)]
    config: Option<PathBuf>,
    #[arg(from_global)]
    log: Targets,
    #[arg(from_global)]
    log_format: LogFormat,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        shutdown::on_signal()?.run_until_cancelled(self.serve()).await.unwrap_or(Ok(()))
    }

    async fn serve(self) -> anyhow::Result<()> {
        let dir = DataDir::open(&self.data.path()?)?;
        // Starting the servers takes seconds, so these mistakes are reported before that.
        self.handlers.handlers()?;
        std::net::TcpListener::bind(&self.listen)
            .with_context(|| format!("can't listen on {} (--listen chooses another address)", self.listen))?;
        eprintln!("Starting a cluster in {}", dir.path().display());
        let workers = self.workers;
        let metrics_token = dir.token("metrics-token", self.metrics_token.clone())?;
        let servers =
            progress::spin(progress::SERVERS, PrivateServers::start(&dir, &self.servers.given())).await?;
        let mut cluster = Cluster::start(&dir, servers, self.plan(metrics_token)).await?;
        terminal::print(format_args!(
            "Weir is ready at {}\nConsole: {}\nWorkers: {workers}\nAdmin token: in {}\nCtrl-C stops it.",
            cluster.client().url(),
            views::console_link(cluster.client().url(), cluster.admin_token()),
            dir.path().join("admin-token").display(),
        ))?;
        Ok(cluster.supervise().await?)
    }

    fn plan(self, metrics_token: String) -> Plan {
        // With our variables and our file, any flag of the dispatcher or the workers can be set.
        let ours = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut variables =
            Vec::from_iter(ours.filter(|(name, _)| name.starts_with("WEIR_") && name != "WEIR_ADMIN_TOKEN"));
        variables.extend(self.config.map(|path| ("WEIR_CONFIG".into(), path.display().to_string())));
        variables.extend(self.handlers.to_variables());
        variables.extend([
            ("WEIR_LOG".into(), self.log.to_string()),
            ("WEIR_LOG_FORMAT".into(), self.log_format.name().into()),
            ("WEIR_METRICS_TOKEN".into(), metrics_token),
            ("WEIR_METRICS_LISTEN".into(), self.metrics_listen),
        ]);
        let handlers = self.handlers.to_arguments().into_iter();
        Plan {
            listen: self.listen,
            admin_token: self.admin_token,
            workers: self.workers,
            worker_flags: handlers.chain(self.slots.map(|slots| format!("--slots={slots}"))).collect(),
            variables,
        }
    }
}
