//! One module per command. Each has an `Args` with a `run`, and its doc comment is the command's help.

mod check;

#[derive(clap::Subcommand)]
pub enum Command {
    Check(check::Args),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Check(args) => args.run().await,
        }
    }
}
