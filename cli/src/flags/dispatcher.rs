//! The flags of a dispatcher, alone or in `weir serve`.

use weir_api::{Config, Messaging};

use super::access::AccessFlags;
use super::limits::{LimitFlags, RetentionFlags};
use super::metrics::MetricsToken;

#[derive(clap::Args)]
pub struct DispatcherFlags {
    /// A streaming standby of the database, which then serves searches
    #[arg(long, value_name = "URL")]
    replica_url: Option<String>,
    /// Where to serve the API
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: String,
    #[command(flatten)]
    pub metrics: MetricsToken,
    #[command(flatten)]
    pub access: AccessFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    retention: RetentionFlags,
}

impl DispatcherFlags {
    pub fn config(self, database_url: String, messaging: Messaging) -> anyhow::Result<Config> {
        Ok(Config {
            database_url,
            messaging,
            replica_url: self.replica_url,
            listen: self.listen,
            access: self.access.config()?,
            limits: self.limits.into(),
            retention: self.retention.into(),
            metrics: self.metrics.install()?,
        })
    }
}
