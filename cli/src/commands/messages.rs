//! The commands that send messages and signals.

use weir_client::InstanceId;
use weir_client::messages::{self, Receipt};

use crate::flags::remote::Remote;
use crate::flags::request::Once;
use crate::flags::variables::{Assignment, Variables, object};
use crate::output::terminal;

/// Send a message to the instance that waits for it, or to its start event
#[derive(clap::Args)]
pub struct Message {
    /// The message's name
    message: String,
    #[command(flatten)]
    variables: Variables,
    /// For the instance with this business key
    #[arg(long, value_name = "KEY")]
    business_key: Option<String>,
    /// For this instance
    #[arg(long, value_name = "ID")]
    instance: Option<InstanceId>,
    /// For the instance whose variable has this value
    #[arg(long, value_name = "NAME=VALUE")]
    correlate: Vec<Assignment>,
    /// How long to hold it if nothing waits for it yet [default: 1h]
    #[arg(long, value_name = "DURATION")]
    ttl: Option<String>,
    /// If several wait for it, deliver it to one of them
    #[arg(long)]
    any: bool,
    #[command(flatten)]
    once: Once,
}

impl Message {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let message = messages::Message {
            name: self.message,
            instance_id: self.instance,
            business_key: self.business_key,
            correlation_keys: object(self.correlate),
            variables: self.variables.read()?,
            ttl: self.ttl,
            any: self.any,
        };
        let view = |receipt: &Receipt| match &receipt.instance_id {
            Some(InstanceId(id)) => format!("Delivered to instance {}", terminal::line(id)),
            None => "Nothing waits for it yet, so it is held".into(),
        };
        remote.show(self.once.on(messages::send(&message)), view).await
    }
}

/// Send a signal to everything that waits for it
#[derive(clap::Args)]
pub struct Signal {
    /// The signal's name
    signal: String,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    once: Once,
}

impl Signal {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let call = messages::signal(&self.signal, &self.variables.read()?);
        remote.show(self.once.on(call), |_| "Sent").await
    }
}
