//! `weir message`.

use reqwest::Method;
use serde_json::{Value, json};

use crate::flags::remote::{Once, Remote};
use crate::flags::variables::{Assignment, Variables, object};
use crate::output::terminal;

/// Send a message to the instance that waits for it, or to its start event
#[derive(clap::Args)]
pub struct Args {
    /// The message's name
    message: String,
    #[command(flatten)]
    variables: Variables,
    /// For the instance with this business key
    #[arg(long, value_name = "KEY")]
    business_key: Option<String>,
    /// For this instance
    #[arg(long, value_name = "ID")]
    instance: Option<String>,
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

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let body = json!({
            "name": self.message,
            "businessKey": self.business_key,
            "instanceId": self.instance,
            "correlationKeys": object(self.correlate),
            "variables": self.variables.read()?,
            "ttl": self.ttl,
            "any": self.any,
        });
        self.remote
            .call(Method::POST, "/messages", |request| self.once.on(request).json(&body), receipt)
            .await
    }
}

fn receipt(answer: &Value) -> String {
    match answer["instanceId"].as_str() {
        Some(id) => format!("Delivered to instance {}", terminal::line(id)),
        None => "Nothing waits for it yet, so it is held".into(),
    }
}
