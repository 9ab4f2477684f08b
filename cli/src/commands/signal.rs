//! `weir signal`.

use reqwest::Method;
use serde_json::json;

use crate::flags::remote::{Once, Remote};
use crate::flags::variables::Variables;

/// Send a signal to everything that waits for it
#[derive(clap::Args)]
pub struct Args {
    /// The signal's name
    signal: String,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    once: Once,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let body = json!({ "name": self.signal, "variables": self.variables.read()? });
        self.remote
            .call(Method::POST, "/signals", |request| self.once.on(request).json(&body), |_| "Sent")
            .await
    }
}
