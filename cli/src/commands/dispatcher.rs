use weir_api::{Config, Dispatcher};
use weir_worker::shutdown;

use crate::flags::access::AccessFlags;
use crate::flags::limits::{LimitFlags, RetentionFlags};
use crate::flags::metrics::MetricsToken;
use crate::flags::servers::Servers;
use crate::output::terminal;

/// Apply migrations, serve the REST API and place jobs. Any number may run
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    /// A streaming standby of the database, which then serves searches
    #[arg(long, value_name = "URL")]
    replica_url: Option<String>,
    /// Where to serve the API
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    metrics: MetricsToken,
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    retention: RetentionFlags,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let access = self.access.config()?;
        let Servers { database_url, amqp_url } = self.servers;
        let config = Config {
            database_url,
            amqp_url,
            replica_url: self.replica_url,
            listen: self.listen,
            access,
            limits: self.limits.into(),
            retention: self.retention.into(),
            metrics: self.metrics.install()?,
        };
        let dispatcher = Dispatcher::start(config).await?;
        let stop = shutdown::on_signal()?;
        terminal::print(format_args!("listening on http://{}", dispatcher.address()))?;
        Ok(dispatcher.serve(stop.cancelled()).await?)
    }
}
