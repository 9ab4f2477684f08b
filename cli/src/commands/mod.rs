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

use crate::flags::remote::Remote;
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

/// A command marked `with remote` calls a dispatcher, and gets the flags of [`Remote`] beside its own.
/// Commands that differ only in their route share a struct, and give their help and their route here.
macro_rules! commands {
    ($($(#[$help:meta])* $variant:ident($args:ty $(, $route:path)?) $(with $remote:ident)?,)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {$(
            $(#[$help])*
            // clap would name this variant's group of arguments like the struct's own.
            #[group(skip)]
            $variant { #[command(flatten)] args: $args, $(#[command(flatten)] $remote: Remote)? },
        )*}

        impl Command {
            pub async fn run(self) -> anyhow::Result<()> {
                match self {
                    $(Self::$variant { args, $($remote)? } => args.run($($remote,)? $($route)?).await,)*
                }
            }
        }
    };
}

impl Command {
    pub fn runs_instances(&self) -> bool {
        matches!(self, Self::Serve { .. } | Self::Dispatcher { .. } | Self::Worker { .. })
    }
}

// In the order in which help lists them.
commands! {
    Serve(Box<serve::Args>),
    Up(up::Args),
    Dispatcher(dispatcher::Args),
    Worker(worker::Args),
    ScriptRunner(script_runner::Args),
    Check(check::Args),
    Deploy(definitions::Deploy) with remote,
    Definitions(definitions::List) with remote,
    Export(definitions::Export) with remote,
    Start(instances::Start) with remote,
    Instances(inspect::Instances) with remote,
    Show(inspect::Show) with remote,
    History(inspect::History) with remote,
    Visits(inspect::Visits) with remote,
    Set(instances::Set) with remote,
    Next(moves::Next) with remote,
    Rollback(moves::Rollback) with remote,
    Withdraw(moves::Withdraw) with remote,
    Jump(moves::Jump) with remote,
    Targets(moves::Targets) with remote,
    Suspend(instances::Suspend) with remote,
    Resume(instances::Resume) with remote,
    Finish(instances::Finish) with remote,
    Tasks(tasks::List) with remote,
    Complete(tasks::Complete) with remote,
    /// Become the assignee of a task
    Claim(tasks::Claim, weir_client::tasks::claim) with remote,
    /// Give a task back to its candidates
    Unclaim(tasks::Claim, weir_client::tasks::unclaim) with remote,
    /// Give a task to somebody
    Assign(tasks::Handover, weir_client::tasks::assign) with remote,
    /// Lend a task to somebody, who resolves it to hand it back
    Delegate(tasks::Handover, weir_client::tasks::delegate) with remote,
    Resolve(tasks::Resolve) with remote,
    Comment(tasks::Comment) with remote,
    Comments(inspect::Comments) with remote,
    /// Add a signer to a running multi-instance task
    AddSigner(tasks::Signer, weir_client::tasks::add_signer) with remote,
    /// Remove a signer who has not signed yet
    RemoveSigner(tasks::Signer, weir_client::tasks::remove_signer) with remote,
    Message(messages::Message) with remote,
    Signal(messages::Signal) with remote,
    Jobs(jobs::List) with remote,
    Answer(jobs::Answer) with remote,
    Incidents(jobs::Incidents) with remote,
    Retry(jobs::Retry) with remote,
    Token(token::Args),
    Events(cluster::Events) with remote,
    Nodes(cluster::Nodes) with remote,
    Drain(cluster::Drain) with remote,
    Balancing(cluster::Balancing) with remote,
    Health(cluster::Health),
    Bench(bench::Args),
    Demo(demo::Args),
    Completions(completions::Args),
}
