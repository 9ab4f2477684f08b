//! `weir show`.

use jiff::Timestamp;
use reqwest::Method;
use serde_json::Value;

use crate::flags::remote::{Remote, Wait, segment};
use crate::output::timeline::Timeline;
use crate::output::{progress, terminal, views};

/// An instance that loops may have millions.
const MOST_VISITS: usize = 20_000;

/// Show an instance: its state, where it waits, its incidents, its variables and its timeline
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}", segment(&self.instance));
        if self.remote.json {
            return self
                .remote
                .call(Method::GET, &path, |request| self.wait.on(request), views::instance)
                .await;
        }
        let client = self.remote.client()?;
        let reading = async {
            let instance: Value = client.send(self.wait.on(client.request(Method::GET, &path))).await?;
            anyhow::Ok((instance, client.list(&format!("{path}/history"), &[], MOST_VISITS).await?))
        };
        let (instance, history) = progress::spin("Waiting for the instance", reading).await?;
        let timeline = Timeline::new(&instance, history.items, Timestamp::now())?;
        terminal::print(format_args!("{}\n\n{timeline}", views::instance(&instance)))?;
        if history.next.is_some() {
            eprintln!("The timeline ends after {MOST_VISITS} visits; `weir history` lists them all.");
        }
        Ok(())
    }
}
