//! `weir health`.

use std::time::Duration;

use weir_client::{Client, NoAnswer};

use crate::flags::remote::DEFAULT_URL;
use crate::flags::servers::DataFlag;
use crate::output::terminal;

const PATIENCE: Duration = Duration::from_secs(5);

/// Exit with 0 if a dispatcher or a worker is ready, and with 3 if not. It needs no token
#[derive(clap::Args)]
pub struct Args {
    /// A dispatcher, or a worker's metrics port [default: that of `weir up`, or else http://127.0.0.1:8080]
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    data: DataFlag,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let url = self.url.or_else(|| Some(self.data.credentials()?.0));
        let client = Client::new(url.as_deref().unwrap_or(DEFAULT_URL), "")?;
        let silent =
            |_| NoAnswer { url: client.url().into(), cause: format!("nothing came within {PATIENCE:?}") };
        tokio::time::timeout(PATIENCE, client.check_ready()).await.map_err(silent)??;
        Ok(terminal::print("ready")?)
    }
}
