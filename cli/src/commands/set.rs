//! `weir set`.

use reqwest::Method;

use crate::flags::remote::{Remote, Wait, segment};
use crate::flags::variables::Variables;
use crate::output::views;

/// Set variables of an instance, and leave its others
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    #[command(flatten)]
    variables: Variables,
    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/variables", segment(&self.instance));
        let variables = self.variables.read()?;
        anyhow::ensure!(!variables.is_empty(), "give at least one variable, as NAME=VALUE");
        self.remote
            .call(Method::PATCH, &path, |request| self.wait.on(request).json(&variables), views::instance)
            .await
    }
}
