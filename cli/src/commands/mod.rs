//! The commands, grouped by subject. Each is a struct of arguments with a `run`, and its doc comment is its help.

mod bench;
mod check;
mod cluster;
mod completions;
mod definitions;
mod demo;
mod dispatcher;
mod inspect;
mod instances;
mod jobs;
mod messages;
mod moves;
mod script_runner;
mod serve;
mod tasks;
mod token;
mod up;
mod worker;

use std::path::PathBuf;

use clap::{CommandFactory, Parser};
use tracing_subscriber::filter::Targets;

use crate::help;
use crate::output::logging::{self, LogFormat};

/// A distributed BPMN 2.0 workflow engine.
#[derive(Parser)]
#[command(name = "weir", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// A TOML file with a key for any flag
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    config: Option<PathBuf>,
    /// What to log: a level, or a list such as `warn,weir_worker=debug`
    #[arg(
        long,
        global = true,
        value_name = "FILTER",
        default_value = "warn,weir=info",
        value_parser = logging::filter,
        help_heading = "General"
    )]
    pub log: Targets,
    /// Whether each line of the log is text or a JSON object
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text", help_heading = "General")]
    pub log_format: LogFormat,
}

/// Every command with its flags and its help.
pub fn command() -> clap::Command {
    help::with_examples(Cli::command())
}

/// Commands that differ only in their route share a struct. They give their help and their route here.
macro_rules! commands {
    ($($(#[$help:meta])* $variant:ident($args:ty $(, $route:path)?),)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$help])* $variant($args),)*
        }

        impl Command {
            pub async fn run(self) -> anyhow::Result<()> {
                match self {
                    $(Self::$variant(args) => args.run($($route)?).await,)*
                }
            }
        }
    };
}

// In the order in which help lists them.
commands! {
    Serve(serve::Args),
    Up(up::Args),
    Dispatcher(dispatcher::Args),
    Worker(worker::Args),
    ScriptRunner(script_runner::Args),
    Check(check::Args),
    Deploy(definitions::Deploy),
    Definitions(definitions::List),
    Export(definitions::Export),
    Start(instances::Start),
    Instances(inspect::Instances),
    Show(inspect::Show),
    History(inspect::History),
    Visits(inspect::Visits),
    Set(instances::Set),
    Next(moves::Next),
    Rollback(moves::Rollback),
    Withdraw(moves::Withdraw),
    Jump(moves::Jump),
    Targets(moves::Targets),
    Suspend(instances::Suspend),
    Resume(instances::Resume),
    Finish(instances::Finish),
    Tasks(tasks::List),
    Complete(tasks::Complete),
    /// Become the assignee of a task
    Claim(tasks::Claim, weir_client::tasks::claim),
    /// Give a task back to its candidates
    Unclaim(tasks::Claim, weir_client::tasks::unclaim),
    /// Give a task to somebody
    Assign(tasks::Handover, weir_client::tasks::assign),
    /// Lend a task to somebody, who resolves it to hand it back
    Delegate(tasks::Handover, weir_client::tasks::delegate),
    Resolve(tasks::Resolve),
    Comment(tasks::Comment),
    Comments(inspect::Comments),
    /// Add a signer to a running multi-instance task
    AddSigner(tasks::Signer, weir_client::tasks::add_signer),
    /// Remove a signer who has not signed yet
    RemoveSigner(tasks::Signer, weir_client::tasks::remove_signer),
    Message(messages::Message),
    Signal(messages::Signal),
    Jobs(jobs::List),
    Incidents(jobs::Incidents),
    Retry(jobs::Retry),
    Token(token::Args),
    Events(cluster::Events),
    Nodes(cluster::Nodes),
    Drain(cluster::Drain),
    Balancing(cluster::Balancing),
    Health(cluster::Health),
    Bench(bench::Args),
    Demo(demo::Args),
    Completions(completions::Args),
}
