//! `weir events`.

use reqwest::Method;
use serde_json::{Value, json};

use crate::flags::remote::Remote;
use crate::output::table::Table;

/// Show or set whether instance and task events are published to RabbitMQ
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = ["on", "off"])]
    switch: Option<String>,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let view = |events: &Value| {
            Table::of(&json!([events]), &[("ENABLED", "/enabled"), ("EXCHANGE", "/exchange")])
        };
        match self.switch.map(|switch| json!({ "enabled": switch == "on" })) {
            Some(body) => self.remote.call(Method::PUT, "/events", |request| request.json(&body), view).await,
            None => self.remote.call(Method::GET, "/events", |request| request, view).await,
        }
    }
}
