//! `weir add-signer`.

use reqwest::Method;
use serde_json::json;

use crate::client::flags::{Actor, Pick, Remote, segment};
use crate::client::variables::value;
use crate::client::views;

/// Add a signer to a running multi-instance task
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    /// An item of the loop's collection: JSON if it reads as JSON, and text otherwise
    signer: String,
    #[command(flatten)]
    pick: Pick,
    #[command(flatten)]
    actor: Actor,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/add-signer", segment(&self.instance));
        let body = json!({
            "signer": value(&self.signer),
            "elementId": self.pick.element,
            "taskId": self.pick.task,
        });
        self.remote.call(Method::POST, &path, |request| self.actor.on(request, body), views::instance).await
    }
}
