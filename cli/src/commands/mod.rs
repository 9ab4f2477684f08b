//! One module per command. Each has an `Args` with a `run`, and its doc comment is the command's help.

mod check;
mod dispatcher;
mod up;
mod worker;

#[derive(clap::Subcommand)]
pub enum Command {
    Up(up::Args),
    Dispatcher(dispatcher::Args),
    Worker(worker::Args),
    Check(check::Args),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Up(args) => args.run().await,
            Self::Dispatcher(args) => args.run().await,
            Self::Worker(args) => args.run().await,
            Self::Check(args) => args.run().await,
        }
    }
}
