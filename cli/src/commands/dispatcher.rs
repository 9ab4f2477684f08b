use weir_dispatcher::{Config, Dispatcher};

use crate::servers::Servers;
use crate::{metrics, shutdown, terminal};

/// Apply migrations, serve the REST API and place jobs. Any number may run
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    /// Where to serve the API
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The token that clients must send. Prefer the variable: other users can read a command line
    #[arg(long, value_name = "TOKEN")]
    admin_token: Option<String>,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let Some(admin_token) = self.admin_token else {
            anyhow::bail!("the API needs a token: set WEIR_ADMIN_TOKEN to a long random text");
        };
        let Servers { database_url, amqp_url } = self.servers;
        let config =
            Config { database_url, amqp_url, listen: self.listen, admin_token, metrics: metrics::install()? };
        let dispatcher = Dispatcher::start(config).await?;
        let stop = shutdown::on_signal()?;
        terminal::print(format_args!("listening on http://{}", dispatcher.address()))?;
        Ok(dispatcher.serve(stop.cancelled()).await?)
    }
}
