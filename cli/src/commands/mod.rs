//! One module per command. Each has an `Args` with a `run`, and its doc comment is the command's help.

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {}
    }
}
