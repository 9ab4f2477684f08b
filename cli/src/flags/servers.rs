//! The flags that say where a cluster's Postgres and RabbitMQ are, or where private ones keep their data.

use std::path::PathBuf;

use anyhow::Context;
use weir_devcluster::GivenServers;

#[derive(Clone, clap::Args)]
pub struct Servers {
    /// Postgres, as postgres://USER:PASSWORD@HOST:PORT/DATABASE
    #[arg(long, value_name = "URL")]
    pub database_url: String,
    /// RabbitMQ, as amqp://USER:PASSWORD@HOST:PORT/VHOST
    #[arg(long, value_name = "URL")]
    pub amqp_url: String,
}

#[derive(clap::Args)]
pub struct OptionalServers {
    /// Use this Postgres instead of a private one
    #[arg(long, value_name = "URL")]
    pub database_url: Option<String>,
    /// Use this RabbitMQ instead of a private one
    #[arg(long, value_name = "URL")]
    pub amqp_url: Option<String>,
}

impl OptionalServers {
    pub fn given(&self) -> GivenServers {
        GivenServers { database_url: self.database_url.clone(), amqp_url: self.amqp_url.clone() }
    }
}

#[derive(clap::Args)]
pub struct DataFlag {
    /// The directory in which `weir up` and `weir serve` keep their data [default: ~/.local/share/weir]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl DataFlag {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let shared = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let shared = shared.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        let default = shared.map(|path| path.join("weir"));
        self.data.clone().or(default).context("there is no home directory: give --data")
    }

    /// The URL and the token of the cluster that last ran there.
    pub fn credentials(&self) -> Option<(String, String)> {
        weir_devcluster::last_announced(&self.path().ok()?)
    }
}
