//! `weir serve`.

use futures_util::future::OptionFuture;
use tokio_util::sync::CancellationToken;
use weir_api::{Messaging, Server};
use weir_devcluster::{DataDir, Postgres, reachable};
use weir_worker::{Worker, shutdown};

use crate::flags::dispatcher::DispatcherFlags;
use crate::flags::metrics::MetricsPortFlags;
use crate::flags::node::NodeFlags;
use crate::flags::servers::DataFlag;
use crate::output::{progress, terminal, views};

/// Run a dispatcher and a node in one process, on Postgres alone, until Ctrl-C or SIGTERM
#[derive(clap::Args)]
pub struct Args {
    /// Postgres, as postgres://USER:PASSWORD@HOST:PORT/DATABASE [default: a private one in the data directory]
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// RabbitMQ, which only the start queue and the event feed need
    #[arg(long, value_name = "URL")]
    amqp_url: Option<String>,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    node: NodeFlags,
    #[command(flatten)]
    dispatcher: DispatcherFlags,
    #[command(flatten)]
    metrics: MetricsPortFlags,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let stop = shutdown::on_signal()?;
        let Some(started) = stop.run_until_cancelled(self.start()).await else { return Ok(()) };
        let Started { _dir, mut postgres, server, worker } = started?;
        // The API stays up until the running jobs have ended, since their handlers may call it.
        let drained = CancellationToken::new();
        let working = async {
            let _cancels_when_done = drained.drop_guard_ref();
            anyhow::Ok(worker.run(stop).await?)
        };
        let serving = async { Ok(server.serve(drained.cancelled()).await?) };
        let postgres_ended = postgres.as_mut().map(async |postgres| {
            postgres.process.exited().await;
            postgres.process.failure().await
        });
        tokio::select! {
            ended = async { tokio::try_join!(working, serving) } => ended.map(drop),
            Some(failure) = OptionFuture::from(postgres_ended) => Err(failure.into()),
        }
    }

    async fn start(mut self) -> anyhow::Result<Started> {
        let mut settings = self.node.settings()?;
        let port = self.metrics.open().await?;
        // The API's own port has the same metrics, so Prometheus is not told of this one unless asked.
        settings.metrics_address = port.as_ref().and_then(|port| port.advertised.clone());

        // With its own database and token it writes nothing to this machine.
        let (admin_token, metrics_token) =
            (&mut self.dispatcher.access.admin_token, &mut self.dispatcher.metrics.metrics_token);
        let (is_token_generated, mut dir) = (admin_token.is_none(), None);
        if is_token_generated || self.database_url.is_none() {
            let dir = dir.insert(DataDir::open(&self.data.path()?)?);
            *admin_token = Some(dir.admin_token(admin_token.take())?);
            *metrics_token = Some(dir.token("metrics-token", metrics_token.take())?);
        }
        let generated_token = admin_token.clone().filter(|_| is_token_generated);
        let (database_url, postgres) = match &dir {
            Some(dir) => {
                progress::spin("Starting Postgres", Postgres::unless_given(dir, self.database_url)).await?
            }
            None => (self.database_url.unwrap_or_default(), None),
        };

        let config =
            self.dispatcher.config(database_url, Messaging::InProcess { amqp_url: self.amqp_url })?;
        let exporter = config.metrics.clone();
        let server = Server::start(config).await?;
        let worker = Worker::join(settings, server.repository().with_own_pools(), server.transport()).await?;
        port.into_iter().for_each(|port| port.serve(exporter.clone(), worker.readiness()));

        let url = format!("http://{}", reachable(server.address()));
        dir.iter().try_for_each(|dir| dir.announce(&url))?;
        let mut lines = format!("listening on http://{}\nWeir is ready at {url}", server.address());
        if let Some((dir, token)) = dir.as_ref().zip(generated_token) {
            let (console, file) = (views::console_link(&url, &token), dir.path().join("admin-token"));
            lines += &format!("\nConsole: {console}\nAdmin token: in {}\nCtrl-C stops it.", file.display());
        }
        // The node has joined, and must not die of a closed output.
        let _ = terminal::print(lines);
        Ok(Started { server, worker, postgres, _dir: dir })
    }
}

/// The private Postgres stops before its directory is unlocked.
struct Started {
    server: Server,
    worker: Worker,
    postgres: Option<Postgres>,
    _dir: Option<DataDir>,
}
