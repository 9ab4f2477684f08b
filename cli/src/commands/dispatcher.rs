use weir_api::{Messaging, Server};
use weir_worker::shutdown;

use crate::flags::dispatcher::DispatcherFlags;
use crate::flags::servers::Servers;
use crate::output::terminal;

/// Apply migrations, serve the REST API and place jobs. Any number may run
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    servers: Servers,
    #[command(flatten)]
    dispatcher: DispatcherFlags,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let Servers { database_url, amqp_url } = self.servers;
        let server =
            Server::start(self.dispatcher.config(database_url, Messaging::Cluster { amqp_url })?).await?;
        let stop = shutdown::on_signal()?;
        terminal::print(format_args!("listening on http://{}", server.address()))?;
        Ok(server.serve(stop.cancelled()).await?)
    }
}
